-- A reply is one string of parts with U+0000 between them, which costs the client far less than an array.
local parts, partCount, replyBytes = {}, 0, 0

local function put(part)
  partCount = partCount + 1
  parts[partCount] = part
  replyBytes = replyBytes + #part
end

-- A script stops here, and the client asks for the rest.
local function isFull()
  return replyBytes > 2000000
end

local function reply()
  return table.concat(parts, '\0')
end

-- Gives the flow's `n` field, or nothing if there is no such flow.
local function putFlow(id)
  local row = call('HMGET', prefix .. 'f:' .. id, 'h', 'b', 'n', 'i', 't')
  if not row[1] then return put('') end
  put('flow')
  put(id)
  for i = 1, 5 do put(row[i] or '') end
  return row[3]
end

local function putLease(id, flow, packed, checkAt)
  put(id)
  put(flow)
  put(checkAt or '')
  put(packed)
end

-- A job that nothing has happened to has no `s` field.
local UNTOUCHED = 'pending\0'

local function putJob(index, fixed, changing)
  put(index)
  put(fixed)
  put(changing or UNTOUCHED)
end

-- Reads the `j` and `s` fields of some jobs, in turn.
local function fetchJobs(key, indexes, first, last)
  local fields, n = {}, 0
  for i = first, last do
    fields[n + 1], fields[n + 2], n = 'j' .. indexes[i], 's' .. indexes[i], n + 2
  end
  return call('HMGET', key, unpack(fields))
end
