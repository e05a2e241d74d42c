#!lua
-- ARGV: the kind, key, value (empty to delete), ttl (empty for none), and perhaps the value expected (empty for none).
--include base entries

local key, value, ttl, expected = ARGV[2], ARGV[3], ARGV[4], ARGV[5]
local current = unpackEntry(call('HGET', entries, key)) or ''
if expected and current ~= expected and current ~= value then return '' end

local expiries = prefix .. 'entry-expiry:' .. ARGV[1]
local expired = call('ZRANGEBYSCORE', expiries, '-inf', whole(now), 'LIMIT', '0', '500')
expired[#expired + 1] = key
call('HDEL', entries, unpack(expired))
call('ZREM', expiries, unpack(expired))
if value ~= '' then
  local expiresAt = ttl ~= '' and whole(now + ttl) or ''
  call('HSET', entries, key, expiresAt .. '\0' .. value)
  if ttl ~= '' then call('ZADD', expiries, expiresAt, key) end
end
return 'put'
