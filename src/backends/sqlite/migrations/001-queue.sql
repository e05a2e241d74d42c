-- The lease table is also the queue: a lease is on offer while it has a delivery and no holder.

ALTER TABLE {leases} ADD COLUMN offered integer NOT NULL DEFAULT 0;
CREATE INDEX {index offers_in_order} ON {leases} (queue, priority, offered)
  WHERE delivery IS NOT NULL AND holder IS NULL;
CREATE INDEX {index offers_by_delivery} ON {leases} (delivery) WHERE delivery IS NOT NULL AND holder IS NULL;

CREATE TABLE {paused_queues} (queue text NOT NULL PRIMARY KEY);

-- Gives `publish` something to commit, which is what other processes watch for.
ALTER TABLE {format} ADD COLUMN notices integer NOT NULL DEFAULT 0;
