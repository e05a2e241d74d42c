#!lua flags=allow-oom
-- Applies the next part of the journal of flow ARGV[1]. Answers whether more is left, and whether a waiter was let in.
--include base deferred apply-jobs apply-leases

local flow = ARGV[1]
local journal, granted = prefix .. 'journal:' .. flow, false
local header = call('LPOP', journal, '2')
if header then
  local plan, key = cjson.decode(header[2]), prefix .. 'f:' .. flow
  local values = header[1] == '0' and {} or call('LPOP', journal, header[1])
  applyJobs(plan, flow, key, values, 1, unpack(call('HMGET', key, 'n', 't')))
  applyLeases(plan, flow, prefix .. 'l:' .. flow, values, #values)
  granted = plan.leave and applyTickets(plan.leave, plan.join)
  flushDeferred()
end
local more = call('EXISTS', journal) == 1
if not more then call('HDEL', prefix .. 'journals', flow) end
return (more and 'more' or '') .. '\0' .. (granted and 'granted' or '')
