-- Applies one change to a stream, whole, if nothing that it was worked out from has changed since it was read.
-- Returns 'ok', 'stale' (work it out again) or 'wait' (another writer has the turn).
-- KEYS are the fields of StreamKeys, in their order, and then any receipts. stream_commit.py makes ARGV.
local meta, hot, cold, history, names, heard, quiet, alerts, all, open, closed, by_key, replies, reply_order, turn,
  aside, outbox, outbox_alerts = unpack(KEYS)
local plan = cjson.decode(ARGV[1])
local receipts = {unpack(KEYS, #KEYS - plan.receipts + 1)}
local read_definition, new_definition, read_stamps = unpack(ARGV, 2, 4)

-- The rest of ARGV is lists, one after another, whose lengths the plan gives. Empty ones are left out.
local lists, position = {}, 5
for _, list in ipairs(plan.lists) do
  lists[list[1]] = {position, position + list[2] - 1}
  position = position + list[2]
end

local function bounds(list) return unpack(lists[list] or {1, 0}) end

local function each(list, step, visit)
  local first, last = bounds(list)
  for i = first, last, step do visit(unpack(ARGV, i, i + step - 1)) end
end

-- What was read under a receipt, and the digest and the reply to write there.
local function receipt_parts(number)
  local first = bounds('receipts') + 3 * (number - 1)
  return unpack(ARGV, first, first + 2)
end

-- Lua unpacks only a few thousand values at once.
local function call_with(command, key, values, first, last)
  last = last or #values
  for i = first or 1, last, 4000 do redis.call(command, key, unpack(values, i, math.min(i + 3999, last))) end
end

local function add_scored(set, score, members)
  local scored = {}
  for i, member in ipairs(members) do scored[2 * i - 1], scored[2 * i] = score, member end
  call_with('ZADD', set, scored)
end

local function is_stale()
  local definition, revision = unpack(redis.call('HMGET', meta, 'definition', 'revision'))
  if (definition or '') ~= read_definition then return true end
  for number, receipt in ipairs(receipts) do
    if (redis.call('GET', receipt) or '') ~= receipt_parts(number) then return true end
  end
  if (revision or '') == plan.read_revision then return false end
  -- Someone else wrote. That is no matter if they wrote other keys: a key's value starts with a stamp of its last write.
  if plan.deletes_stream or #plan.new > 0 and redis.call('HLEN', hot) + #plan.new > plan.most_keys then return true end
  local at = 1
  for _, keys in ipairs({plan.fed, plan.quieted, plan.forgotten}) do
    for _, key in ipairs(keys) do
      local stamp = string.sub(redis.call('HGET', hot, key) or '\0\0\0\0\0\0\0\0', 1, 8)
      if stamp ~= string.sub(read_stamps, at, at + 7) then return true end
      at = at + 8
    end
  end
  return false
end

-- With `hot_follows`, the next commands of this transaction write the hot values, whatever is decided here.
-- They then write into an empty place, and stream_restore.lua puts things back.
local function refuse(outcome)
  if plan.hot_follows then
    if redis.call('EXISTS', hot) == 1 then redis.call('RENAME', hot, aside) else redis.call('SET', aside, '') end
  end
  return outcome
end

local function forget_keys()
  for _, hash in ipairs({hot, cold, history}) do call_with('HDEL', hash, plan.forgotten) end
  for _, set in ipairs({names, heard, quiet}) do call_with('ZREM', set, plan.forgotten) end
end

local function write_meta()
  redis.call('HSET', meta, unpack(plan.notes))
  if new_definition ~= '' then redis.call('HSET', meta, 'definition', new_definition) end
  for count, increase in pairs(plan.counts) do redis.call('HINCRBY', meta, count, increase) end
end

local function write_keys()
  call_with('HSET', hot, ARGV, bounds('hot'))
  call_with('HSET', cold, ARGV, bounds('cold'))
  each('history', 2, function(key, records)
    local earlier = #records < plan.history_bytes and redis.call('HGET', history, key) or ''
    redis.call('HSET', history, key, string.sub(earlier .. records, -plan.history_bytes))
  end)
  add_scored(names, '0', plan.new)
  add_scored(heard, plan.now, plan.fed)
  if redis.call('EXISTS', quiet) == 1 then call_with('ZREM', quiet, plan.fed) end
  for _, key in ipairs(plan.quieted) do
    redis.call('ZADD', quiet, redis.call('ZSCORE', heard, key) or plan.now, key)
    redis.call('ZREM', heard, key)
  end
end

-- An alert's id sorts by when it opened, and ends in a digest of its key.
local function key_digest(id) return string.sub(id, -12) end

local function write_alerts()
  each('alerts', 4, function(id, _, state, document)
    redis.call('HSET', alerts, id, document)
    redis.call('ZADD', all, 0, id)
    redis.call('ZADD', by_key, 0, key_digest(id) .. id)
    redis.call('ZADD', state == 'open' and open or closed, 0, id)
    if state ~= 'open' then redis.call('ZREM', open, id) end
  end)
  local excess = redis.call('ZCARD', closed) - plan.most_closed
  for _, id in ipairs(excess > 0 and redis.call('ZRANGE', closed, 0, excess - 1) or {}) do
    redis.call('HDEL', alerts, id)
    redis.call('ZREM', all, id)
    redis.call('ZREM', closed, id)
    redis.call('ZREM', by_key, key_digest(id) .. id)
  end
end

-- See outbox.py. A position is the time in microseconds, moved on if need be so that each is above the last.
local function write_outbox()
  local function whole(number) return string.format('%.0f', number) end
  local time = redis.call('TIME')
  local at = math.max(time[1] * 1e6 + time[2], tonumber(redis.call('ZRANGE', outbox, -1, -1, 'WITHSCORES')[2] or 0))
  each('alerts', 4, function(id, kind, state, document)
    local slot = key_digest(id) .. kind
    local opened_at = state ~= 'open' and redis.call('ZSCORE', outbox, slot) or 0
    at = at + 1
    redis.call('ZADD', outbox, whole(at), slot)
    redis.call('HSET', outbox_alerts, slot, whole(opened_at) .. ' ' .. document)
  end)
  local expired = redis.call('ZCOUNT', outbox, '-inf', whole(at - plan.outbox_seconds * 1e6))
  local excess = math.max(expired, redis.call('ZCARD', outbox) - 2 * plan.most_keys)
  for _, slot in ipairs(excess > 0 and redis.call('ZRANGE', outbox, 0, excess - 1) or {}) do
    redis.call('ZREM', outbox, slot)
    redis.call('HDEL', outbox_alerts, slot)
  end
  redis.call('EXPIRE', outbox, plan.outbox_seconds)
  redis.call('EXPIRE', outbox_alerts, plan.outbox_seconds)
end

local function write_receipt(receipt, _, digest, reply)
  redis.call('SET', receipt, digest, 'EX', plan.receipt_seconds)
  if redis.call('EXISTS', reply_order) == 0 then redis.call('HSET', meta, 'reply_bytes', 0) end
  local replaced = redis.call('HSTRLEN', replies, receipt)
  redis.call('HSET', replies, receipt, reply)
  redis.call('RPUSH', reply_order, receipt)
  local bytes = redis.call('HINCRBY', meta, 'reply_bytes', #reply - replaced)
  -- Past the budget the oldest replies go. Their receipts stay, so those requests are still not learned twice.
  local oldest = redis.call('LINDEX', reply_order, 0)
  while oldest ~= receipt and (bytes > plan.most_reply_bytes or redis.call('EXISTS', oldest) == 0) do
    bytes = redis.call('HINCRBY', meta, 'reply_bytes', 0 - redis.call('HSTRLEN', replies, oldest))
    redis.call('HDEL', replies, redis.call('LPOP', reply_order))
    oldest = redis.call('LINDEX', reply_order, 0)
  end
  redis.call('EXPIRE', replies, plan.receipt_seconds)
  redis.call('EXPIRE', reply_order, plan.receipt_seconds)
end

local holder = redis.call('GET', turn)
if holder and holder ~= plan.turn then return refuse('wait') end
if is_stale() then return refuse('stale') end

-- A full server refuses a script's first write or none. So a change that frees memory starts with a removal.
if plan.deletes_stream then
  redis.call('UNLINK', meta, hot, cold, history, names, heard, quiet, alerts, all, open, closed, by_key, replies,
    reply_order, turn)
else
  forget_keys()
  write_meta()
  write_keys()
  if lists.alerts then write_alerts() end
  for number, receipt in ipairs(receipts) do write_receipt(receipt, receipt_parts(number)) end
end
if lists.alerts then write_outbox() end
if holder then redis.call('DEL', turn) end
return 'ok'
