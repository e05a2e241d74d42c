-- ARGV[1] is the kind. Entries carry their own expiry: Redis may evict a key that has one, and a lock must not go.
local entries, now = prefix .. 'entries:' .. ARGV[1], clock()

-- Gives an entry's value and expiry, unless it has expired.
local function unpackEntry(packed)
  if not packed then return end
  local expiresAt, value = match(packed, '^(%Z*)%z(.*)')
  if expiresAt == '' or tonumber(expiresAt) > now then return value, expiresAt end
end
