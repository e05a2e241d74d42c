#!lua
-- ARGV: the channel, the plans as JSON (see plan.ts), then the values of each in turn. Answers a verdict for each up
-- to the first that must wait for a journal.
--include base journals deferred tally apply-jobs apply-leases index-flows

local notices

local function accepted(plan, counted, granted, tally)
  if counted == '' and not granted and not plan.report then return 'ok' end
  return 'ok|' .. (granted and '1|' or '|') .. counted .. '|' .. (plan.report and (tally or '{}') or '')
end

-- Gives the verdict of a write that must change nothing; else nothing, and the unchanging middle of its lease.
local function judge(plan, head, tally)
  local middle
  if plan.lease then
    local packed = call('HGET', prefix .. 'l:' .. plan.flow, plan.lease)
    if not packed then return 'revoked' end
    local token, seq, counted
    token, seq, counted, middle = match(packed, '^(%Z*)%z(%Z*)%z(%Z*)(%z%Z*%z%Z*%z%Z*%z%Z*%z)')
    if token ~= plan.token then return 'revoked' end
    if seq == plan.seq then return accepted(plan, counted, false, tally) end
    if seq + 1 ~= tonumber(plan.seq) then return 'revoked' end
  end

  local epoch = head and match(head, '^%Z*')
  local newEpoch, _, uniqueKey
  if plan.head then
    newEpoch, _, uniqueKey = match(ARGV[plan.at], HEAD)
    if newEpoch == epoch then return accepted(plan, '', false, tally) end
  end
  if plan.create and head then return 'exists' end
  if plan.epoch and plan.epoch ~= epoch then return 'stale' end
  if uniqueKey and uniqueKey ~= '' then
    local other = call('HGET', UNIQUE, uniqueKey)
    if other and other ~= plan.flow then return 'overlap|' .. other end
  end
  return nil, middle
end

-- Gives the flow's tally afterwards.
local function applyToFlow(plan, head, tally, shape)
  local counts, changed
  if plan.create then shape, tally, changed = '0\0' .. '0\0' .. plan.create, '{}', true end
  if plan.tally then
    counts, changed = cjson.decode(tally), true
    for key, amount in pairs(plan.tally) do
      local sum = (counts[key] or 0) + amount
      counts[key] = sum ~= 0 and sum or nil
    end
    tally = cjson.encode(counts)
    addToTotals(plan.tally, 1)
  end
  applyJobs(plan, ARGV, plan.first, shape, changed and tally)

  local newHead = plan.head and ARGV[plan.at]
  local status = match(newHead or head, '^%Z*%z(%Z*)')
  if newHead or plan.rare or plan.kinds or status ~= 'running' then
    local position, name = match(shape, PLACE)
    if newHead then indexHead(plan.flow, position, name, head, newHead) end
    indexJobs(plan, position, name, status, counts or cjson.decode(tally))
  end
  return tally
end

local function count(plan)
  local key, amounts, sums = prefix .. 'c:' .. plan.flow, plan.count, {}
  for i = 1, #amounts, 2 do sums[#sums + 1] = whole(call('HINCRBY', key, amounts[i], amounts[i + 1])) end
  return table.concat(sums, ',')
end

local function write(plan)
  local head, tally, shape = unpack(call('HMGET', prefix .. 'f:' .. plan.flow, 'h', 't', 'n'))
  local verdict, middle = judge(plan, head, tally)
  if plan.stage then
    local stage = prefix .. 'stage:' .. plan.stage
    if verdict then
      call('UNLINK', stage)
    elseif call('LLEN', stage) ~= plan.staged then
      return 'unstaged'
    else
      call('PERSIST', stage)
      call('RENAME', stage, prefix .. 'journal:' .. plan.flow)
      call('HSET', prefix .. 'journals', plan.flow, plan.journal)
    end
  end
  if verdict then return verdict end

  local counted = ''
  if head or plan.create then
    tally = applyToFlow(plan, head, tally, shape)
    counted = plan.counted or plan.count and count(plan) or ''
  end
  if plan.body then
    local packed = plan.token .. '\0' .. plan.seq .. '\0' .. counted .. middle .. plan.body
    call('HSET', prefix .. 'l:' .. plan.flow, plan.lease, packed)
  elseif plan.lease then
    closeLease(prefix .. 'l:' .. plan.flow, plan.lease)
  end
  if plan.close or plan.rewrite or plan.open then applyLeases(plan) end
  local granted = plan.leave and applyTickets(plan.leave, plan.join)
  if plan.remove then
    removeFlow(plan.flow)
    tally = nil
  end
  if plan.notice then
    notices = notices or {}
    notices[#notices + 1] = plan.notice
  end
  return accepted(plan, counted, granted, tally)
end

local plans, verdicts, first = cjson.decode(ARGV[2]), {}, 3
for i = 1, #plans do
  local plan = plans[i]
  local behind = journals[plan.flow] and plan.flow or plan.leave and leaseJournal
  if behind and i == 1 then return { behind } end
  if behind then break end
  plan.first = first
  -- A head is the first value that its plan sets.
  if plan.head then plan.at = first + (plan.discard or 0) + (plan.erase or 0) + 1 end
  verdicts[i] = write(plan)
  first = first + (plan.discard or 0) + (plan.erase or 0) + (plan.set or 0) + (plan.counters or 0)
end
flushIndexes()
-- Notices are hints, so an ACL that forbids the channel must not fail a write that is applied.
if notices then redis.pcall('PUBLISH', ARGV[1], table.concat(notices, '\n')) end
return table.concat(verdicts, '\0')
