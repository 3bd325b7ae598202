-- A stream's definition and counts, Redis's clock, and what earlier requests left under these receipts.
local meta, hot, open, replies = unpack(KEYS)
local stream =
  redis.call('HMGET', meta, 'definition', 'revision', 'records', 'flagged', 'late', 'skipped', 'last_error', 'troubles')
local found = {stream, redis.call('TIME'), redis.call('HLEN', hot), redis.call('ZCARD', open)}
for _, receipt in ipairs({unpack(KEYS, 5)}) do
  local digest = redis.call('GET', receipt)
  found[#found + 1] = digest and {digest, redis.call('HGET', replies, receipt) or ''} or {}
end
return found
