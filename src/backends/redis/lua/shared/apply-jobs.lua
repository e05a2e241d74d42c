-- The parts of a plan that concern jobs and counters. Their values lie from `at` on, in the order read here.
-- `shape` is the flow's `n` field, which begins with one more than its highest index and with its number of jobs.
-- `tally` is its `t` field as it should be, and is stored by the same command as the jobs.
local function applyJobs(plan, flow, key, values, at, shape, tally)
  local grown = plan.inserted or 0
  if plan.discard then
    grown = grown - callSliced('HDEL', key, values, at, at + plan.discard - 1)
    at = at + plan.discard
  end
  if plan.erase then
    callSliced('HDEL', key, values, at, at + plan.erase - 1)
    at = at + plan.erase
  end

  local last = at + (plan.set or 0) - 1
  local stop = last - at < SLICE and last or at + SLICE - 1
  if plan.set or plan.tally then call('HSET', key, 't', tally, unpack(values, at, stop)) end
  if stop < last then callSliced('HSET', key, values, stop + 1, last) end
  if plan.inserted or plan.discard then
    local top, count, rest = match(shape, '^(%d+)%z(%d+)(.*)')
    call('HSET', key, 'n', whole(math.max(tonumber(top), plan.top or 0)) .. '\0' .. whole(count + grown) .. rest)
  end

  if plan.resetCounters then call('UNLINK', prefix .. 'c:' .. flow) end
  if plan.counters then callSliced('HSET', prefix .. 'c:' .. flow, values, last + 1, last + plan.counters) end
  local runs = plan.runs
  for i = 1, runs and #runs or 0, 3 do call('SETRANGE', prefix .. runs[i] .. flow, runs[i + 1], runs[i + 2]) end
end
