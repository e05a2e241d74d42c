-- The parts of a plan that concern leases and tickets.

local function closeLease(key, id)
  if call('HDEL', key, id) == 0 then return end
  defer(OWNERS, id, false)
  defer(DUE, id, false)
end

-- The new leases are the plan's last values, up to `last`.
local function applyLeases(plan, flow, key, values, last)
  local close, rewrite = plan.close, plan.rewrite
  for i = 1, close and #close or 0 do closeLease(key, close[i]) end
  for i = 1, rewrite and #rewrite or 0, 2 do
    local packed = call('HGET', key, rewrite[i])
    if packed then
      call('HSET', key, rewrite[i], match(packed, '^' .. string.rep('%Z*%z', 7)) .. rewrite[i + 1])
    end
  end
  for i = last - (plan.open or 0) + 1, last, 3 do
    call('HSET', key, values[i], values[i + 1])
    defer(OWNERS, values[i], flow)
    if values[i + 2] ~= '' then defer(DUE, values[i], values[i + 2]) end
  end
end

local function admitWaiters(key)
  local holders, line, waiters = prefix .. 'holders:' .. key, prefix .. 'line:' .. key, prefix .. 'waiters:' .. key
  local held, granted = call('SCARD', holders), false
  while true do
    local first = call('ZRANGE', line, '0', '0')[1]
    if not first then return granted end
    local capacity, lease = match(call('HGET', waiters, first), '^(%Z*)%z(.*)')
    if held >= tonumber(capacity) then return granted end
    call('ZREM', line, first)
    call('HDEL', waiters, first)
    call('SADD', holders, first)
    if call('HEXISTS', OWNERS, lease) == 1 then call('ZADD', DUE, whole(clock()), lease) end
    held, granted = held + 1, true
  end
end

-- Answers whether some waiter became a holder.
local function applyTickets(leave, join)
  -- A waiter's lease may have been opened or closed earlier in this batch.
  flushDeferred()
  local touched, granted = {}, false
  for i = 1, #leave, 2 do
    local key, holder = leave[i], leave[i + 1]
    if call('SREM', prefix .. 'holders:' .. key, holder) == 0 then
      call('ZREM', prefix .. 'line:' .. key, holder)
      call('HDEL', prefix .. 'waiters:' .. key, holder)
    end
    touched[key] = true
  end
  for i = 1, #join, 3 do
    local key, holder = join[i], join[i + 1]
    local holds = call('SISMEMBER', prefix .. 'holders:' .. key, holder) == 1
    if not holds and call('HSETNX', prefix .. 'waiters:' .. key, holder, join[i + 2]) == 1 then
      local last = call('ZRANGE', prefix .. 'line:' .. key, '-1', '-1', 'WITHSCORES')[2]
      call('ZADD', prefix .. 'line:' .. key, (last or 0) + 1, holder)
    end
    touched[key] = true
  end
  for key in pairs(touched) do granted = admitWaiters(key) or granted end
  return granted
end
