#!lua flags=no-writes
-- ARGV[1]: the query as JSON (see scan.ts). Answers the cursor, then each job after its flow's id. The work is bounded.
--include base journals reply merge tally

local query = cjson.decode(ARGV[1])
local PAGE, FLOWS_AT_ONCE, MOST_NAMES = query.page, 500, 1000
local work, found = 8000, 0
local wanted = {}
for _, state in ipairs(query.states) do wanted[state] = true end

local function prefixed(names)
  local keys = {}
  for i, name in ipairs(names) do keys[i] = prefix .. name end
  return keys
end

-- The sets of flows whose workflows have had this class and queue, or nothing if that narrows little.
local function setsByKind()
  if #query.kinds == 0 or call('SCARD', prefix .. 'names') > MOST_NAMES then return end
  local keys = {}
  for _, name in ipairs(call('SMEMBERS', prefix .. 'names')) do
    local seen = call('SMISMEMBER', prefix .. 'kinds:' .. name, unpack(query.kinds))
    for _, status in ipairs(seen[1] == 1 and seen[#seen] == 1 and query.statuses or {}) do
      local key = prefix .. 'named:' .. status .. ':' .. name
      if call('EXISTS', key) == 1 then keys[#keys + 1] = key end
    end
    if #keys > 16 then return end
  end
  return keys
end

-- The next flows to look into, from the cursor's own on, and whether they are the last.
local function candidates()
  if query.flow then return { query.flow }, {}, true end
  local keys, others = prefixed(query.sets), setsByKind()
  if others and countBetween(others, '-inf', '+inf') < countBetween(keys, '-inf', '+inf') then keys = others end
  local cursor = query.cursor
  local max = cursor and cursor.position or '+inf'
  local limit = FLOWS_AT_ONCE + (cursor and countBetween(keys, max, max) or 0)
  local ids, positions = merge(keys, '-inf', max, true, limit)
  local ahead = {}
  for _, id in ipairs(ids) do
    if not (cursor and positions[id] == tonumber(max) and bytesBefore(cursor.flow, id)) then ahead[#ahead + 1] = id end
  end
  return ahead, positions, #ids < limit
end

-- Every live flow is a candidate for a live state, and its tally spares reading its jobs.
local function ruledOut(tally)
  if not query.onlyLive then return false end
  local sums = byState(cjson.decode(tally))
  for state in pairs(wanted) do
    if sums[state] then return false end
  end
  return sums.total ~= 0
end

-- The indexes worth reading from `first` to `last`, which lie in one page. The first page has no hints.
local function worthReading(id, first, last)
  local indexes = {}
  if first < PAGE then
    for index = first, last do indexes[#indexes + 1] = string.format('%d', index) end
    return indexes
  end
  for _, kind in ipairs(query.kinds) do
    if call('HEXISTS', prefix .. 'f:' .. id, 'm' .. math.floor(first / PAGE) .. kind) == 0 then return indexes end
  end
  local letters = call('GETRANGE', prefix .. query.strip .. id, first, last)
  for at in string.gmatch(letters, '()[' .. query.letters .. ']') do
    indexes[#indexes + 1] = string.format('%d', first + at - 1)
  end
  return indexes
end

local function matches(fixed, changing)
  if not wanted[match(changing or UNTOUCHED, '^%Z*')] then return false end
  local class, queue, name = match(fixed, '^(%Z*)%z(%Z*)%z(%Z*)')
  return class ~= '' and (query.class or class) == class and (query.queue or queue) == queue
    and (query.name or name) == name
end

-- Gives the index to go on from, if it had to stop.
local function scanFlow(id, first)
  local key = prefix .. 'f:' .. id
  local shape, tally = unpack(call('HMGET', key, 'n', 't'))
  work = work - 3
  if not shape or ruledOut(tally) then return end
  local top = tonumber(match(shape, '^%d+'))
  while first < top do
    if work <= 0 then return first end
    local last = math.min(first - first % PAGE + PAGE, top) - 1
    local indexes = worthReading(id, first, last)
    for from = 1, #indexes, 32 do
      local fields = fetchJobs(key, indexes, from, math.min(from + 31, #indexes))
      for i = 1, #fields, 2 do
        local index, fixed, changing = indexes[from + (i - 1) / 2], fields[i], fields[i + 1]
        if work <= 0 or found >= query.limit then return index end
        work = work - 1 - (fixed and #fixed or 0) / 500 - (changing and #changing or 0) / 500
        if fixed and matches(fixed, changing) then
          put(id)
          putJob(index, fixed, changing)
          found = found + 1
        end
      end
    end
    first, work = last + 1, work - (first < PAGE and 0 or 15)
  end
end

local ids, positions, isLast = candidates()
put('')
for i, id in ipairs(ids) do
  if journals[id] then return { id } end
  local first = query.cursor and query.cursor.flow == id and query.cursor.index or 0
  -- The last candidate is left for the next call, as the place to go on from.
  local next = (work <= 0 or i == #ids and not isLast) and first or scanFlow(id, first)
  if next then
    parts[1] = cjson.encode({ position = whole(positions[id] or 0), flow = id, index = tonumber(next) })
    break
  end
end
return reply()
