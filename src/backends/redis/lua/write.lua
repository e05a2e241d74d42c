#!lua
-- ARGV: the channel, then each write's header and values (see plan.ts). Answers a verdict for each write up to the
-- first that must wait for a journal.
--include base journals deferred tally apply-jobs apply-leases index-flows

local ARGV, notices = ARGV, nil
local HEADER = 8

local function accepted(plan, counted, granted, tally)
  if counted == '' and not granted and not plan.report then return 'ok' end
  return 'ok|' .. (granted and '1|' or '|') .. counted .. '|' .. (plan.report and (tally or '{}') or '')
end

-- Gives the verdict of a write that must change nothing; else nothing, and the unchanging middle of its lease.
local function judgeLease(plan, leases, lease, token, seq, tally)
  local packed = call('HGET', leases, lease)
  if not packed then return 'revoked' end
  local hasToken, hasSeq, counted, middle = match(packed, '^(%Z*)%z(%Z*)%z(%Z*)(%z%Z*%z%Z*%z%Z*%z%Z*%z)')
  if hasToken ~= token then return 'revoked' end
  if hasSeq == seq then return accepted(plan, counted, false, tally) end
  if hasSeq + 1 ~= seq + 0 then return 'revoked' end
  return nil, middle
end

local function judgeHead(plan, flow, epoch, head, newHead, tally)
  local hasEpoch = head and match(head, '^%Z*')
  local newEpoch, uniqueKey
  if newHead then
    newEpoch, uniqueKey = match(newHead, '^(%Z*)%z%Z*%z(%Z*)')
    if newEpoch == hasEpoch then return accepted(plan, '', false, tally) end
  end
  if plan.create and head then return 'exists' end
  if epoch ~= '' and epoch ~= hasEpoch then return 'stale' end
  if newHead and uniqueKey ~= '' then
    local other = call('HGET', UNIQUE, uniqueKey)
    if other and other ~= flow then return 'overlap|' .. other end
  end
end

-- Like writes mostly meet like tallies, so a plan remembers its last sum.
local function addTally(plan, tally)
  if plan.before ~= tally then
    local counts = cjson.decode(tally)
    for key, amount in pairs(plan.tally) do
      local sum = (counts[key] or 0) + amount
      counts[key] = sum ~= 0 and sum or nil
    end
    plan.before, plan.after = tally, cjson.encode(counts)
  end
  plan.uses = (plan.uses or 0) + 1
  return plan.after
end

-- Makes a large write's staged parts its flow's journal, unless the write is refused.
local function commitStage(plan, flow, verdict)
  local stage = prefix .. 'stage:' .. plan.stage
  if verdict then
    call('UNLINK', stage)
    return verdict
  end
  if call('LLEN', stage) ~= plan.staged then return 'unstaged' end
  call('PERSIST', stage)
  call('RENAME', stage, prefix .. 'journal:' .. flow)
  call('HSET', prefix .. 'journals', flow, plan.journal)
end

local function count(amounts, flow)
  local key, sums = prefix .. 'c:' .. flow, {}
  for i = 1, #amounts, 2 do sums[#sums + 1] = whole(call('HINCRBY', key, amounts[i], amounts[i + 1])) end
  return table.concat(sums, ',')
end

local function write(plan, first, flow, epoch, notice, lease, token, seq, body)
  local key, leases = prefix .. 'f:' .. flow, prefix .. 'l:' .. flow
  local stored = call('HMGET', key, 'h', 't', 'n')
  local head, tally, shape = stored[1], stored[2], stored[3]
  local fields = first + (plan.discard or 0) + (plan.erase or 0)
  local newHead = plan.head and ARGV[fields + 1]

  local verdict, middle
  if lease ~= '' then verdict, middle = judgeLease(plan, leases, lease, token, seq, tally) end
  verdict = verdict or judgeHead(plan, flow, epoch, head, newHead, tally)
  if plan.stage then verdict = commitStage(plan, flow, verdict) end
  if verdict then return verdict end

  local counted = ''
  if plan.create then tally, shape = '{}', ARGV[fields + 5] end
  if shape then
    if plan.tally then tally = addTally(plan, tally) end
    applyJobs(plan, flow, key, ARGV, first, shape, tally)
    indexFlow(plan, flow, shape, head, newHead, tally)
    counted = plan.counted or plan.count and count(plan.count, flow) or ''
  end
  if plan.keeps then
    call('HSET', leases, lease, token .. '\0' .. seq .. '\0' .. counted .. middle .. body)
  elseif lease ~= '' then
    closeLease(leases, lease)
  end
  if plan.close or plan.rewrite or plan.open then applyLeases(plan, flow, leases, ARGV, first + plan.size - 1) end
  local granted = plan.leave and applyTickets(plan.leave, plan.join)
  if plan.remove then
    removeFlow(flow)
    tally = nil
  end
  if notice ~= '' then
    notices = notices or {}
    notices[#notices + 1] = notice
  end
  return accepted(plan, counted, granted, tally)
end

local plans, verdicts, done, at = {}, {}, 0, 2
while ARGV[at] do
  local plan, flow = plans[ARGV[at]], ARGV[at + 1]
  if not plan then
    plan = cjson.decode(ARGV[at])
    plan.size = (plan.discard or 0) + (plan.erase or 0) + (plan.set or 0) + (plan.counters or 0) + (plan.open or 0)
    plans[ARGV[at]] = plan
  end
  local behind = journals[flow] and flow or plan.leave and leaseJournal
  if behind and done == 0 then return { behind } end
  if behind then break end
  done = done + 1
  verdicts[done] = write(plan, at + HEADER, unpack(ARGV, at + 1, at + HEADER - 1))
  at = at + HEADER + plan.size
end
for _, plan in pairs(plans) do
  if plan.uses then addToTotals(plan.tally, plan.uses) end
end
flushIndexes()
-- Notices are hints, so an ACL that forbids the channel must not fail a write that is applied.
if notices then redis.pcall('PUBLISH', ARGV[1], table.concat(notices, '\n')) end
return table.concat(verdicts, '\0')
