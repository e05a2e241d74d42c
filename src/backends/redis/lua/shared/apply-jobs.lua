-- The parts of a plan that concern jobs and counters. Their values lie from `at` on, in the order read here.
-- `tally`, if given, is stored by the same command as the jobs. `shape` is the flow's `n` field, which begins with
-- one more than its highest index and with its number of jobs.
local function applyJobs(plan, values, at, shape, tally)
  local key, grown = prefix .. 'f:' .. plan.flow, plan.inserted or 0
  if plan.discard then
    grown = grown - callSliced('HDEL', key, values, at, at + plan.discard - 1)
    at = at + plan.discard
  end
  if plan.erase then
    callSliced('HDEL', key, values, at, at + plan.erase - 1)
    at = at + plan.erase
  end

  local last = at + (plan.set or 0) - 1
  local stop = math.min(at + SLICE - 1, last)
  if plan.inserted or plan.discard or plan.create then
    local top, count, rest = match(shape, '^(%d+)%z(%d+)(.*)')
    shape = whole(math.max(tonumber(top), plan.top or 0)) .. '\0' .. whole(count + grown) .. rest
    call('HSET', key, 'n', shape, 't', tally or call('HGET', key, 't'), unpack(values, at, stop))
  elseif tally then
    call('HSET', key, 't', tally, unpack(values, at, stop))
  else
    stop = at - 1
  end
  if stop < last then callSliced('HSET', key, values, stop + 1, last) end

  if plan.resetCounters then call('UNLINK', prefix .. 'c:' .. plan.flow) end
  if plan.counters then callSliced('HSET', prefix .. 'c:' .. plan.flow, values, last + 1, last + plan.counters) end
  local runs = plan.runs
  for i = 1, runs and #runs or 0, 3 do call('SETRANGE', prefix .. runs[i] .. plan.flow, runs[i + 1], runs[i + 2]) end
end
