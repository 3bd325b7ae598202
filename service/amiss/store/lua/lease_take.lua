-- Makes a worker a stream's owner, unless another is. Gives the owner's token and, to a new owner, what it starts from.
local meta, token, worker = KEYS[1], unpack(ARGV)
local owner, committed_at = unpack(redis.call('HMGET', meta, 'owner', 'committed_at'))
if owner and string.sub(owner, 1, #worker) ~= worker then return {owner} end
-- A full server lets a script write once it has begun with a removal. Reading and deleting need an owner too.
redis.call('HDEL', meta, 'owner')
redis.call('HSET', meta, 'owner', token, 'earlier_committed_at', committed_at or 0)
return {token, owner or '', unpack(redis.call('HMGET', meta, 'position', 'applying'))}
