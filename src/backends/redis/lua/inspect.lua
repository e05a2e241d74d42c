-- Describes the namespace's node. With no "#!lua" line, so that a Redis too old to know one still runs it.
-- ARGV: commands. Answers the version, the stored format, those commands that the user may not run, and INFO if shown.
local prefix, denied, info = KEYS[1], {}, {}

for _, section in ipairs({ 'server', 'memory', 'persistence', 'replication', 'cluster' }) do
  local text = redis.pcall('INFO', section)
  if type(text) ~= 'string' then break end
  info[#info + 1] = text
end

local version = rawget(redis, 'REDIS_VERSION')
for _, command in ipairs(version and ARGV or {}) do
  local words = {}
  for word in string.gmatch(command, '%S+') do words[#words + 1] = word == 'key' and prefix .. 'format' or word end
  local known, allowed = pcall(redis.acl_check_cmd, unpack(words))
  if not (known and allowed) then denied[#denied + 1] = words[1] end
end

local format = redis.call('GET', prefix .. 'format')
return table.concat({ version or '', format or '0', table.concat(denied, ', '), table.concat(info) }, '\0')
