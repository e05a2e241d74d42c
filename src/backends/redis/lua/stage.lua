#!lua
-- Adds one part to a large write that is not committed yet. ARGV: the stage's id, the number of values, the plan, the
-- values. What a dead client leaves behind expires.
--include base

local key = prefix .. 'stage:' .. ARGV[1]
callSliced('RPUSH', key, ARGV, 2, #ARGV)
call('EXPIRE', key, '600')
return ''
