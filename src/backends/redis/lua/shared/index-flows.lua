-- Keeps the indexes by which flows are found, and the namespace's tally.
local UNIQUE = prefix .. 'unique'
-- The epoch, status, unique key and expiry in a flow's `h` field, and the position and name in its `n` field.
local HEAD, PLACE = '^(%Z*)%z(%Z*)%z(%Z*)%z(%Z*)', '^%d+%z%d+%z(%Z*)%z(%Z*)'
local totals, kinds, emptied

local function addToTotals(tally, sign)
  totals = totals or {}
  for key, count in pairs(tally) do totals[key] = (totals[key] or 0) + sign * count end
end

-- Moves a flow from where its old head put it to where its new one does. Either may be missing.
local function indexHead(id, position, name, old, new)
  local _, oldStatus, oldKey, oldExpiry = match(old or '\0\0\0', HEAD)
  local _, status, key, expiry = match(new or '\0\0\0', HEAD)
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
end

-- Hints for scan-jobs.lua. They may name a flow that has no such job, but never miss one that has.
local function indexJobs(plan, position, name, status, tally)
  for i = 1, plan.rare and #plan.rare or 0 do defer(prefix .. 'has:' .. plan.rare[i], plan.flow, position) end
  if plan.kinds then
    kinds = kinds or {}
    kinds[name] = kinds[name] or {}
    for i = 1, #plan.kinds do kinds[name][plan.kinds[i]] = true end
  end
  if status == 'finished' or status == 'failed' or status == 'cancelled' or status == 'compensated' then
    local sums = byState(tally)
    local live = sums.total == 0 or sums.pending or sums.enqueued or sums.running or sums.waiting
    defer(prefix .. 'has:live', plan.flow, live and position or false)
    if not live then defer(prefix .. 'has:waiting', plan.flow, false) end
  end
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
