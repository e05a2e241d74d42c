-- A flow with a journal has a write that is committed and not yet applied in full. A script that would see the
-- difference answers { flow } instead, and the client drains that journal and calls again.
local journals, leaseJournal = {}, nil
do
  local listed = call('HGETALL', prefix .. 'journals')
  for i = 1, #listed, 2 do
    journals[listed[i]] = true
    -- Leases and tickets are also reached from outside their flow.
    if listed[i + 1] == 'leases' then leaseJournal = listed[i] end
  end
end
