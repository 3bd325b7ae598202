-- Stores one worker's report. Gives whether alerts have a receiver, and then the report of every live worker.
local workers, receivers = unpack(KEYS)
local address, report, life_seconds, receiver_seconds = unpack(ARGV)
local now = tonumber(redis.call('TIME')[1])
-- A full server lets a script write once it has begun with a removal. Reading and deleting need an owner with room.
redis.call('HDEL', workers, address)
redis.call('HSET', workers, address, now + life_seconds .. ' ' .. report)
if receiver_seconds ~= '0' then redis.call('SET', receivers, 1, 'EX', receiver_seconds) end
local stored, found = redis.call('HGETALL', workers), {redis.call('EXISTS', receivers)}
for i = 1, #stored, 2 do
  local expiry, its_report = string.match(stored[i + 1], '^(%d+) (.*)')
  if tonumber(expiry) < now then redis.call('HDEL', workers, stored[i]) else found[#found + 1] = its_report end
end
return found
