-- Every write to the incidents. It does nothing, and gives nil, unless the caller holds the claim.
-- ARGV is the claim's token, and writes: each a kind, a count and values.
local claim, documents, index, places = unpack(KEYS)
local call = redis.call
if call('GET', claim) ~= ARGV[1] then return false end
call('HDEL', documents, '') -- Having begun with a removal, this works on a full server too.

local write = {call = call}

function write.remove(id)
  for place in string.gmatch(call('HGET', places, id) or '', '[^\n]+') do call('ZREM', index, place) end
  call('HDEL', places, id)
  call('HDEL', documents, id)
end

function write.store(id, document, own_places)
  local earlier = {}
  for place in string.gmatch(call('HGET', places, id) or '', '[^\n]+') do earlier[place] = true end
  for place in string.gmatch(own_places, '[^\n]+') do
    if not earlier[place] then call('ZADD', index, 0, place) end
    earlier[place] = nil
  end
  for place in pairs(earlier) do call('ZREM', index, place) end
  call('HSET', places, id, own_places)
  call('HSET', documents, id, document)
end

function write.prune(prefix, most)
  local from, to = '[' .. prefix, '(' .. prefix .. '~'
  local spare = math.min(call('ZLEXCOUNT', index, from, to) - most, 2000)
  for _, place in ipairs(spare > 0 and call('ZRANGEBYLEX', index, from, to, 'LIMIT', 0, spare) or {}) do
    write.remove(string.match(place, ' (%x+)$'))
  end
end

-- Keys come and go, so each write of some looks at a few others, whose values begin with their expiry.
function write.expire_some(hash, count, now)
  local some = call('HRANDFIELD', hash, count, 'WITHVALUES')
  for i = 1, #some, 2 do
    if tonumber(string.match(some[i + 1], '^%d+')) < tonumber(now) then call('HDEL', hash, some[i]) end
  end
end

function write.notify(outbox, notification, most, has_webhook, webhook_elsewhere)
  if has_webhook == '1' or call('EXISTS', webhook_elsewhere) == 1 then
    call('RPUSH', outbox, notification)
    call('LTRIM', outbox, -most, -1)
  end
end

-- The mark is the time in milliseconds. After a minute, the regular repeats have done the same work.
function write.relabel(set, stream)
  local time = call('TIME')
  local now = time[1] * 1000 + math.floor(time[2] / 1000)
  call('ZREMRANGEBYSCORE', set, '-inf', string.format('%.0f', now - 60000))
  call('ZADD', set, string.format('%.0f', now), stream)
  call('EXPIRE', set, 60)
end

local at = 2
while at <= #ARGV do
  local last = at + 1 + ARGV[at + 1]
  write[ARGV[at]](unpack(ARGV, at + 2, last))
  at = last + 1
end
return 1
