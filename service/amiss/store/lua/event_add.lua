-- Adds an event, and drops the earliest posted if there are then too many.
local by_time, documents, by_arrival = unpack(KEYS)
local place, document, most = unpack(ARGV)
redis.call('ZADD', by_time, 0, place)
redis.call('HSET', documents, place, document)
for _ = 1, math.min(redis.call('RPUSH', by_arrival, place) - most, 100) do
  local gone = redis.call('LPOP', by_arrival)
  redis.call('ZREM', by_time, gone)
  redis.call('HDEL', documents, gone)
end
