-- The incidents in some ranges of the index, and those that some ids lead to, each once.
-- ARGV is the prefix of merged ids, the most from a range, the number of edges, the edges, and the ids.
local documents, index = unpack(KEYS)
local merged, most, edges = unpack(ARGV, 1, 3)
local found, seen = {}, {}

local function add(id)
  if seen[id] == nil then
    seen[id] = redis.call('HGET', documents, id)
    if seen[id] then found[#found + 1] = seen[id] end
  end
  return seen[id]
end

local function add_places(from, to, count)
  for _, place in ipairs(redis.call('ZREVRANGEBYLEX', index, from, to, 'LIMIT', 0, count)) do
    add(string.match(place, ' (%x+)$'))
  end
end

for i = 4, 3 + edges, 2 do add_places(ARGV[i], ARGV[i + 1], most) end
for i = 4 + edges, #ARGV do
  local prefix = merged .. ARGV[i] .. ' '
  if not add(ARGV[i]) then add_places('(' .. prefix .. '~', '[' .. prefix, 1) end
end
return found
