#!lua flags=no-writes
-- ARGV: the flow, what to read ('jobs', 'outputs' for jobs with their outputs, or 'logs'), then indexes.
--include base journals reply

local flow, what = ARGV[1], ARGV[2]
if journals[flow] then return { flow } end
local key = prefix .. 'f:' .. flow

local function fetch(letter, first, last)
  local fields = {}
  for i = first, last do fields[i - first + 1] = letter .. ARGV[i] end
  return call('HMGET', key, unpack(fields))
end

-- Slices grow while values prove small, so that large ones cannot overfill the reply by much.
local first, size = 3, 4
while first <= #ARGV and not isFull() do
  local last, before = math.min(first + size - 1, #ARGV), replyBytes
  local jobs = what ~= 'logs' and fetchJobs(key, ARGV, first, last)
  local extras = what ~= 'jobs' and fetch(what == 'logs' and 'g' or 'o', first, last)
  for i = 1, last - first + 1 do
    if not jobs then
      put(extras[i] or '')
    elseif jobs[2 * i - 1] then
      putJob(ARGV[first + i - 1], jobs[2 * i - 1], jobs[2 * i])
      if extras then put(extras[i] or '') end
    else
      put('')
    end
  end
  first = last + 1
  if replyBytes - before < 200000 then size = math.min(size * 4, 256) end
end
return reply()
