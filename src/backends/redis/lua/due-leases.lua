#!lua flags=allow-oom
-- ARGV: limit, postponement. Answers the time, the next checkAt, then leases.
--include base journals reply deferred

if leaseJournal then return { leaseJournal } end
local now = clock()
local later = whole(now + ARGV[2])
local due = call('ZRANGEBYSCORE', DUE, '-inf', whole(now), 'WITHSCORES', 'LIMIT', '0', ARGV[1])
put(whole(now))
put('')
for i = 1, #due, 2 do
  local flow = call('HGET', OWNERS, due[i])
  putLease(due[i], flow, call('HGET', prefix .. 'l:' .. flow, due[i]), due[i + 1])
  defer(DUE, due[i], later)
end
flushDeferred()
parts[2] = call('ZRANGE', DUE, '0', '0', 'WITHSCORES')[2] or ''
return reply()
