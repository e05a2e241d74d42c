#!lua flags=no-writes
-- ARGV: the kind, then keys, or none for all. Answers an empty part, then entries.
--include base reply entries

put('')
for _, key in ipairs(#ARGV > 1 and { unpack(ARGV, 2) } or call('HKEYS', entries)) do
  local value, expiresAt = unpackEntry(call('HGET', entries, key))
  if value then
    put(key)
    put(value)
    put(expiresAt)
  end
end
return reply()
