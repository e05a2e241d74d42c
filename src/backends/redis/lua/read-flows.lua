#!lua flags=no-writes
-- ARGV: flow ids.
--include base reply

for i = 1, #ARGV do
  putFlow(ARGV[i])
  if isFull() then break end
end
return reply()
