-- KEYS[1] is the namespace's prefix. Its hash tag puts every key made from it in the slot that the script was sent to.
local prefix, call, match = KEYS[1], redis.call, string.match

-- Lua's stack holds only so many values. Even, so that a slice never parts a field from its value.
local SLICE = 1000

local function callSliced(command, key, values, first, last)
  local total = 0
  for from = first, last, SLICE do
    total = total + call(command, key, unpack(values, from, math.min(from + SLICE - 1, last)))
  end
  return total
end

-- Joining a number to a string would round it to 14 digits.
local function whole(number)
  return string.format('%.0f', number)
end

local function clock()
  local time = call('TIME')
  return time[1] * 1000 + math.floor(time[2] / 1000)
end
