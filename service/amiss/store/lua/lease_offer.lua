-- Ends a lease, if it still holds, and keeps the stream for a successor: only that worker can now take it.
local meta, token, offer = KEYS[1], unpack(ARGV)
local owner, committed_at = unpack(redis.call('HMGET', meta, 'owner', 'committed_at'))
if owner ~= token then return 0 end
-- A full server lets a script write once it has begun with a removal.
redis.call('HDEL', meta, 'owner')
redis.call('HSET', meta, 'owner', offer, 'earlier_committed_at', committed_at or 0)
return 1
