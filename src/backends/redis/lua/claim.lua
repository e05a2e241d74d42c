#!lua flags=allow-oom
-- ARGV: the size of a small flow, then for each claim its lease, delivery, holder, token and checkAt.
--include base journals reply deferred

if leaseJournal then return { leaseJournal } end
local SMALL, DIGITS, sent = tonumber(ARGV[1]), {}, {}

local function putSmallFlowsJobs(flow, shape)
  local top, count = match(shape, '^(%d+)%z(%d+)')
  top, count = math.min(tonumber(top), SMALL), tonumber(count)
  if count > 0 and count <= SMALL then
    for index = #DIGITS, top - 1 do DIGITS[index + 1] = tostring(index) end
    local fields, low = fetchJobs(prefix .. 'f:' .. flow, DIGITS, 1, top), 0
    for i = 1, top do low = low + (fields[2 * i - 1] and 1 or 0) end
    for i = 1, low == count and top or 0 do
      if fields[2 * i - 1] then putJob(DIGITS[i], fields[2 * i - 1], fields[2 * i]) end
    end
  end
  put('')
end

local function claim(flow, id, delivery, holder, token, checkAt)
  local key = prefix .. 'l:' .. flow
  local hadToken, progress, hasDelivery, rest = match(call('HGET', key, id), '^(%Z*)(%z%Z*%z%Z*%z)(%Z*)%z%Z*(.*)')
  if hadToken ~= token and (hadToken ~= '' or hasDelivery ~= delivery) then return put('') end
  local packed = token .. progress .. hasDelivery .. '\0' .. holder .. rest
  call('HSET', key, id, packed)
  defer(DUE, id, checkAt)
  put(sent[flow] and 'same' or 'new')
  putLease(id, flow, packed, checkAt)
  if sent[flow] then return end
  sent[flow] = true
  local shape = putFlow(flow)
  if shape then putSmallFlowsJobs(flow, shape) end
end

local ids = {}
for i = 2, #ARGV, 5 do ids[#ids + 1] = ARGV[i] end
for i, flow in ipairs(call('HMGET', OWNERS, unpack(ids))) do
  if journals[flow] and i == 1 then return { flow } end
  if journals[flow] or isFull() then break end
  if flow then claim(flow, unpack(ARGV, 5 * i - 3, 5 * i + 1)) else put('') end
end
flushDeferred()
return reply()
