-- Flows are indexed by status, so most lists are a merge of several sorted sets.

-- Lua's own comparison of strings follows the server's locale.
local function bytesBefore(a, b)
  for i = 1, math.min(#a, #b) do
    local x, y = string.byte(a, i), string.byte(b, i)
    if x ~= y then return x < y end
  end
  return #a < #b
end

-- The first `limit` members of the union of some sets, between two bounds as ZRANGE takes them.
local function merge(keys, min, max, descending, limit)
  local ids, positions = {}, {}
  for _, key in ipairs(keys) do
    local found = descending and call('ZREVRANGEBYSCORE', key, max, min, 'WITHSCORES', 'LIMIT', '0', limit)
      or call('ZRANGEBYSCORE', key, min, max, 'WITHSCORES', 'LIMIT', '0', limit)
    local merged, kept, next = {}, 1, 1
    while #merged < limit and (ids[kept] or found[next]) do
      local old, new = ids[kept], found[next]
      local takeNew = not old
      if new then positions[new] = positions[new] or tonumber(found[next + 1]) end
      if old and new and old ~= new then
        local newIsLower = positions[new] < positions[old] or positions[new] == positions[old] and bytesBefore(new, old)
        takeNew = newIsLower ~= descending
      end
      merged[#merged + 1] = takeNew and new or old
      if takeNew or old == new then next = next + 2 end
      if not takeNew then kept = kept + 1 end
    end
    ids = merged
  end
  return ids, positions
end

local function countBetween(keys, min, max)
  local total = 0
  for _, key in ipairs(keys) do total = total + call('ZCOUNT', key, min, max) end
  return total
end

local function keysFrom(first)
  local keys = {}
  for i = first, #ARGV do keys[#keys + 1] = prefix .. ARGV[i] end
  return keys
end
