#!lua flags=no-writes
-- ARGV: the cursor within the first flow's leases, then flows. Answers how many flows are done, the cursor within the
-- next, then leases.
--include base journals reply

if leaseJournal then return { leaseJournal } end
local cursor, done, read = ARGV[1], 0, 0
put('')
put('')
while done < #ARGV - 1 and read < 3000 and not isFull() do
  local flow = ARGV[done + 2]
  local page = call('HSCAN', prefix .. 'l:' .. flow, cursor, 'COUNT', '3000')
  local fields = page[2]
  for i = 1, #fields, 2 do putLease(fields[i], flow, fields[i + 1], call('ZSCORE', prefix .. 'due', fields[i])) end
  cursor, read = page[1], read + 1 + #fields / 2
  if cursor == '0' then done = done + 1 end
end
parts[1], parts[2] = whole(done), cursor
return reply()
