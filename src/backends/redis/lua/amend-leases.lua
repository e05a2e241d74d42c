#!lua flags=allow-oom
-- ARGV: for each amendment its lease, the token and delivery it must have, then its token, delivery, holder, checkAt.
--include base journals reply deferred

if leaseJournal then return { leaseJournal } end

local function amend(id, fromToken, fromDelivery, token, delivery, holder, checkAt)
  local flow = call('HGET', OWNERS, id)
  if not flow then return false end
  local key = prefix .. 'l:' .. flow
  local hadToken, progress, hadDelivery, rest = match(call('HGET', key, id), '^(%Z*)(%z%Z*%z%Z*%z)(%Z*)%z%Z*(.*)')
  if hadToken ~= fromToken or hadDelivery ~= fromDelivery then return false end
  call('HSET', key, id, token .. progress .. delivery .. '\0' .. holder .. rest)
  defer(DUE, id, checkAt ~= '' and checkAt)
  return true
end

for i = 1, #ARGV, 7 do put(amend(unpack(ARGV, i, i + 6)) and 'amended' or '') end
flushDeferred()
return reply()
