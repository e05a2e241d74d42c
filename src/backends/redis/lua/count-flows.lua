#!lua flags=no-writes
-- ARGV: the lowest and highest position, then the sets to count in.
--include base merge

return whole(countBetween(keysFrom(3), ARGV[1], ARGV[2]))
