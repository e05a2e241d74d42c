-- Sums a flow's tally by state, with what the others leave of the total as `pending`.
local function byState(tally)
  local sums, pending = { total = 0 }, 0
  for key, count in pairs(tally) do
    local state = match(key, '^[^:]*')
    sums[state] = (sums[state] or 0) + count
    pending = pending + (state == 'total' and count or -count)
  end
  sums.pending = pending ~= 0 and pending or nil
  return sums
end
