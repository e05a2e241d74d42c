#!lua flags=no-writes
-- A script, so that on a cluster it is the clock of the namespace's node.
--include base

return whole(clock())
