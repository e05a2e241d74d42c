#!lua flags=no-writes
-- ARGV: the lowest and highest score ('now' is the clock), offset, limit, order, then the sets to merge.
-- Answers 'cut' if it stopped short of the limit with flows left, then the flows.
--include base reply merge

local min, max = ARGV[1], ARGV[2] == 'now' and whole(clock()) or ARGV[2]
local offset, limit, descending, keys = tonumber(ARGV[3]), tonumber(ARGV[4]), ARGV[5] == 'desc', keysFrom(6)

-- Bisects on the score to pass over most of a large offset without reading it.
local low, high = tonumber(min), tonumber(max)
while offset > 100 and high - low > 2 do
  local middle = math.floor(low / 2 + high / 2)
  local score = whole(middle)
  local passed = descending and countBetween(keys, '(' .. score, max) or countBetween(keys, min, '(' .. score)
  local fits = passed <= offset
  if fits then
    offset = offset - passed
    if descending then max = score else min = score end
  end
  if fits == descending then high = middle else low = middle end
end

local ids = merge(keys, min, max, descending, offset + limit)
put('')
for i = offset + 1, #ids do
  if isFull() then
    parts[1] = 'cut'
    break
  end
  putFlow(ids[i])
end
return reply()
