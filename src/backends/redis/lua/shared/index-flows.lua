-- Keeps the indexes by which flows are found, and the namespace's tally.
local UNIQUE = prefix .. 'unique'
-- The status, unique key and expiry in a flow's `h` field, and the position and name in its `n` field.
local HEAD, PLACE = '^%Z*%z(%Z*)%z(%Z*)%z(%Z*)', '^%d+%z%d+%z(%Z*)%z(%Z*)'
local totals, kinds, emptied, lastTally, wasLive

local function addToTotals(tally, times)
  totals = totals or {}
  for key, count in pairs(tally) do totals[key] = (totals[key] or 0) + times * count end
end

-- Moves a flow from where its old head put it to where its new one does. Either may be missing. Gives the new status.
local function indexHead(id, position, name, old, new)
  local oldStatus, oldKey, oldExpiry, status, key, expiry = '', '', '', '', '', ''
  if old then oldStatus, oldKey, oldExpiry = match(old, HEAD) end
  if new then status, key, expiry = match(new, HEAD) end
  if status ~= oldStatus then
    if old then
      defer(prefix .. 'status:' .. oldStatus, id, false)
      defer(prefix .. 'named:' .. oldStatus .. ':' .. name, id, false)
    end
    if new then
      defer(prefix .. 'status:' .. status, id, position)
      defer(prefix .. 'named:' .. status .. ':' .. name, id, position)
    end
    if not (old and new) then defer(prefix .. 'ids', id, new and '0' or false) end
  end
  if key ~= oldKey then
    if oldKey ~= '' then call('HDEL', UNIQUE, oldKey) end
    if key ~= '' then call('HSET', UNIQUE, key, id) end
  end
  if expiry ~= oldExpiry then defer(prefix .. 'expiry', id, expiry ~= '' and expiry) end
  return status
end

local function isLive(tally)
  if tally ~= lastTally then
    local sums = byState(cjson.decode(tally))
    lastTally, wasLive = tally, sums.total == 0 or sums.pending or sums.enqueued or sums.running or sums.waiting
  end
  return wasLive
end

-- Hints for scan-jobs.lua. They may name a flow that has no such job, but never miss one that has.
local function indexJobs(plan, id, position, name, status, tally)
  for i = 1, plan.rare and #plan.rare or 0 do defer(prefix .. 'has:' .. plan.rare[i], id, position) end
  if plan.kinds and plan.notedFor ~= name then
    kinds, plan.notedFor = kinds or {}, name
    kinds[name] = kinds[name] or {}
    for i = 1, #plan.kinds do kinds[name][plan.kinds[i]] = true end
  end
  if status == 'finished' or status == 'failed' or status == 'cancelled' or status == 'compensated' then
    local live = isLive(tally)
    defer(prefix .. 'has:live', id, live and position or false)
    if not live then defer(prefix .. 'has:waiting', id, false) end
  end
end

local function indexFlow(plan, id, shape, head, newHead, tally)
  local status = not newHead and match(head, '^%Z*%z(%Z*)')
  if status == 'running' and not plan.rare and not plan.kinds then return end
  local position, name = match(shape, PLACE)
  indexJobs(plan, id, position, name, status or indexHead(id, position, name, head, newHead), tally)
end

local function removeFlow(id)
  local key = prefix .. 'f:' .. id
  local head, tally, shape = unpack(call('HMGET', key, 'h', 't', 'n'))
  if not head then return end
  local position, name = match(shape, PLACE)
  indexHead(id, position, name, head, nil)
  for _, hint in ipairs({ 'live', 'waiting', 'failed', 'skipped', 'blocked', 'cancelled' }) do
    defer(prefix .. 'has:' .. hint, id, false)
  end
  addToTotals(cjson.decode(tally), -1)
  call('UNLINK', key, prefix .. 'c:' .. id, prefix .. 's:' .. id, prefix .. 'n:' .. id)
  emptied = emptied or {}
  emptied[name] = true
end

local function forgetIfUnused(name)
  for status in string.gmatch('pending running stopped compensating finished failed cancelled compensated', '%a+') do
    if call('EXISTS', prefix .. 'named:' .. status .. ':' .. name) == 1 then return end
  end
  call('UNLINK', prefix .. 'kinds:' .. name)
  call('SREM', prefix .. 'names', name)
end

local function flushIndexes()
  flushDeferred()
  if totals then
    for key, count in pairs(totals) do
      if count ~= 0 and call('HINCRBY', prefix .. 'tally', key, string.format('%d', count)) == 0 then
        call('HDEL', prefix .. 'tally', key)
      end
    end
  end
  if kinds then
    for name, seen in pairs(kinds) do
      local list = {}
      for kind in pairs(seen) do list[#list + 1] = kind end
      if callSliced('SADD', prefix .. 'kinds:' .. name, list, 1, #list) > 0 then call('SADD', prefix .. 'names', name) end
    end
  end
  if emptied then
    for name in pairs(emptied) do forgetIfUnused(name) end
  end
end
