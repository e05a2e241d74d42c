-- Changes to namespace-wide indexes, gathered so that a batch sends one command for each key.
local DUE, OWNERS = prefix .. 'due', prefix .. 'owners'
local deferred = {}

-- Gives a member its score, or a lease in OWNERS its flow. False takes it out.
local function defer(key, member, value)
  local members = deferred[key]
  if members then members[member] = value else deferred[key] = { [member] = value } end
end

local function flushDeferred()
  for key, members in pairs(deferred) do
    local isHash, added, a, removed, r = key == OWNERS, {}, 0, {}, 0
    for member, value in pairs(members) do
      if not value then
        r = r + 1
        removed[r] = member
      elseif isHash then
        added[a + 1], added[a + 2], a = member, value, a + 2
      else
        added[a + 1], added[a + 2], a = value, member, a + 2
      end
    end
    callSliced(isHash and 'HDEL' or 'ZREM', key, removed, 1, r)
    callSliced(isHash and 'HSET' or 'ZADD', key, added, 1, a)
  end
  deferred = {}
end
