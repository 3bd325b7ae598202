-- Every write to a stream. It does nothing, and gives nil, unless the caller holds the lease and knows the position.
-- KEYS are the fields of StreamKeys. ARGV is a token, a position, an action, and writes: each a kind, a count and values.
-- Actions: 'apply' the writes; or 'stage' them, 'seal' what is staged, and 'drain' it a step at a time.
local outbox, outbox_alerts, staged, meta, log, pages, alerts, stretches, all_alerts, open_alerts, alerts_by_closing,
  alerts_by_key, alerts_by_incident, incident_facts, incidents, open_incidents, incidents_by_closing, incident_closings,
  replies, reply_order, journal, closed_stretches = unpack(KEYS)
local token, position, action, frees_memory = unpack(ARGV, 1, 4)
local call = redis.call

local owner, stored_position = unpack(call('HMGET', meta, 'owner', 'position'))
if owner ~= token or (stored_position or '0') ~= position then return false end

local function whole(number) return string.format('%.0f', number) end
local time = call('TIME')
local now = time[1] * 1e6 + time[2]
local TIME_DIGITS, RANK_DIGITS, ID_DIGITS, KEY_DIGITS = 16, 16, 31, 12
local write, touched_incidents, outbox_position = {}, {}, nil

function write.meta(...) call('HSET', meta, ...) end
function write.entry(entry) call('XADD', log, position .. '-*', '', entry) end
function write.trim(first_kept) call('XTRIM', log, 'MINID', first_kept) end
function write.unlink(...) call('UNLINK', ...) end
function write.journal(entry) call('RPUSH', journal, entry) end
function write.page(number, page) call('HSET', pages, number, page) end

function write.delete()
  call('UNLINK', unpack(KEYS, 4))
  call('HSET', meta, 'owner', token, 'position', position, 'committed_at', whole(now))
end

-- See outbox.py. A position there is the time in microseconds, moved on if need be so that each is above the last.
function write.notify(id, kind, state, document)
  outbox_position = 1 + (outbox_position or math.max(now, call('ZRANGE', outbox, -1, -1, 'WITHSCORES')[2] or 0))
  local slot = string.sub(id, -KEY_DIGITS) .. kind
  local opened_at = state ~= 'open' and call('ZSCORE', outbox, slot) or 0
  call('ZADD', outbox, whole(outbox_position), slot)
  call('HSET', outbox_alerts, slot, whole(opened_at) .. ' ' .. document)
end

function write.alert(id, kind, state, document, incident, severity, rank, closing)
  call('HSET', alerts, id, document)
  call('ZADD', all_alerts, 0, id)
  call('ZADD', alerts_by_key, 0, string.sub(id, -KEY_DIGITS) .. id)
  call('ZADD', alerts_by_incident, 0, incident .. id)
  call('ZADD', incident_facts, 0, incident .. 'r' .. rank .. id)
  if severity == 'critical' then
    call('ZADD', incident_facts, 0, incident .. 'c' .. id)
    -- It may have been listed with a warning's rank, which lacks the first bit.
    local lower = string.format('%x', tonumber(string.sub(rank, 1, 1), 16) - 8) .. string.sub(rank, 2)
    call('ZREM', incident_facts, incident .. 'r' .. lower .. id)
    if state ~= 'open' then call('ZREM', alerts_by_closing, closing .. lower .. incident .. id) end
  end
  local is_news = true
  if state == 'open' then
    call('ZADD', open_alerts, 0, id)
    call('ZADD', incident_facts, 0, incident .. 'o' .. id)
  else
    is_news = call('ZREM', open_alerts, id) == 1
    call('ZREM', incident_facts, incident .. 'o' .. id)
    call('ZADD', alerts_by_closing, 0, closing .. rank .. incident .. id)
  end
  if is_news then write.notify(id, kind, state, document) end
  touched_incidents[incident] = math.max(touched_incidents[incident] or 0, closing)
end

function write.stretch(id, part)
  if call('HEXISTS', alerts, id) == 0 then return end
  local stretch = (call('HGET', stretches, id) or '') .. part
  call('HSET', stretches, id, stretch)
  if not call('ZSCORE', open_alerts, id) then
    local is_new = call('ZADD', closed_stretches, 'NX', whole(now), id) == 1
    call('HINCRBY', meta, 'stretch_bytes', is_new and #stretch or #part)
  end
end

local function drop_stretch(id)
  if call('ZREM', closed_stretches, id) == 1 then
    call('HINCRBY', meta, 'stretch_bytes', 0 - call('HSTRLEN', stretches, id))
  end
  call('HDEL', stretches, id)
end

local function first_members(set, count) return count > 0 and call('ZRANGE', set, 0, math.min(count, 500) - 1) or {} end

function write.prune(most_closed, most_slots, outbox_seconds)
  for _, member in ipairs(first_members(alerts_by_closing, call('ZCARD', alerts_by_closing) - most_closed)) do
    local rank = string.sub(member, TIME_DIGITS + 1, TIME_DIGITS + RANK_DIGITS)
    local incident, id = string.sub(member, -2 * ID_DIGITS, -ID_DIGITS - 1), string.sub(member, -ID_DIGITS)
    call('HDEL', alerts, id)
    drop_stretch(id)
    call('ZREM', all_alerts, id)
    call('ZREM', alerts_by_closing, member)
    call('ZREM', alerts_by_key, string.sub(id, -KEY_DIGITS) .. id)
    call('ZREM', alerts_by_incident, incident .. id)
    call('ZREM', incident_facts, incident .. 'r' .. rank .. id, incident .. 'c' .. id)
    touched_incidents[incident] = touched_incidents[incident] or 0
  end
  local expired = call('ZCOUNT', outbox, '-inf', whole(now - outbox_seconds * 1e6))
  for _, slot in ipairs(first_members(outbox, math.max(expired, call('ZCARD', outbox) - most_slots))) do
    call('ZREM', outbox, slot)
    call('HDEL', outbox_alerts, slot)
  end
  call('EXPIRE', outbox, outbox_seconds)
  call('EXPIRE', outbox_alerts, outbox_seconds)
end

function write.prune_stretches(most_bytes)
  local function is_over() return tonumber(call('HGET', meta, 'stretch_bytes') or 0) > tonumber(most_bytes) end
  for _, id in ipairs(first_members(closed_stretches, is_over() and 500 or 0)) do
    if not is_over() then break end
    drop_stretch(id)
  end
end

function write.receipt(receipt, digest, seconds) call('SET', receipt, digest, 'EX', seconds) end

-- A piece is named by its receipt and, after the first, by a plus and its number.
function write.reply(piece, reply, seconds, most_bytes)
  local function receipt_of(name) return string.match(name, '^[^+]*') end
  if call('EXISTS', reply_order) == 0 then call('HSET', meta, 'reply_bytes', 0) end
  local bytes = call('HINCRBY', meta, 'reply_bytes', #reply - call('HSTRLEN', replies, piece))
  call('HSET', replies, piece, reply)
  call('RPUSH', reply_order, piece)
  -- Past the budget the oldest replies go. Their receipts stay, so those requests are still not learned twice.
  local oldest = receipt_of(call('LINDEX', reply_order, 0))
  while oldest ~= receipt_of(piece) and (bytes > tonumber(most_bytes) or call('EXISTS', oldest) == 0) do
    local gone = call('LPOP', reply_order)
    bytes = call('HINCRBY', meta, 'reply_bytes', 0 - call('HSTRLEN', replies, gone))
    call('HDEL', replies, gone)
    oldest = receipt_of(call('LINDEX', reply_order, 0))
  end
  call('EXPIRE', replies, seconds)
  call('EXPIRE', reply_order, seconds)
end

local function list_incident(incident, closing)
  local function has(fact) return call('ZLEXCOUNT', incident_facts, '[' .. incident .. fact, '(' .. incident .. fact .. '~') > 0 end
  local is_kept, is_open = has('r'), has('o')
  local listed = call('HGET', incident_closings, incident)
  if listed then
    closing = math.max(closing, string.sub(listed, 1, TIME_DIGITS))
    call('ZREM', incidents_by_closing, listed)
    call('HDEL', incident_closings, incident)
  end
  if is_kept then call('ZADD', incidents, 0, incident) else call('ZREM', incidents, incident) end
  if is_open then call('ZADD', open_incidents, 0, incident) else call('ZREM', open_incidents, incident) end
  if is_kept and not is_open then
    listed = string.format('%016.0f', closing) .. incident
    call('ZADD', incidents_by_closing, 0, listed)
    call('HSET', incident_closings, incident, listed)
  end
end

local function apply(values, at)
  while at <= #values do
    local last = at + 1 + values[at + 1]
    write[values[at]](unpack(values, at + 2, last))
    at = last + 1
  end
  for incident, closing in pairs(touched_incidents) do list_incident(incident, closing) end
end

-- A full server refuses a script's first write or none. So what frees memory starts with a removal.
if frees_memory == '1' then call('HDEL', meta, '') end
position = whole(position + 1)
call('HSET', meta, 'position', position, 'committed_at', whole(now))

if action == 'apply' then
  apply(ARGV, 5)
elseif action == 'stage' then
  call('RPUSH', staged, #ARGV - 4, unpack(ARGV, 5))
elseif action == 'seal' then
  call('HSET', meta, 'applying', 1)
else
  apply(call('LPOP', staged, call('LPOP', staged)), 1)
  if call('EXISTS', staged) == 0 then call('HDEL', meta, 'applying') end
end
return {time, call('HEXISTS', meta, 'applying')}
