ALTER TABLE {flow_rows} ALTER COLUMN tally TYPE jsonb USING tally::jsonb;

-- Set by each write. An index that named `state` itself would need a new entry for every change of every job.
ALTER TABLE {job_rows} ADD COLUMN rare_state text;
CREATE INDEX {index jobs_by_rare_state} ON {job_rows} (rare_state, position) WHERE rare_state IS NOT NULL;

-- Room on each page lets a row's next version stay there, which spares the indexes.
ALTER TABLE {flow_rows} SET (fillfactor = 70);
ALTER TABLE {job_rows} SET (fillfactor = 50);
ALTER TABLE {counters} SET (fillfactor = 70);
ALTER TABLE {leases} SET (fillfactor = 50);
ALTER TABLE {totals} SET (fillfactor = 20);

-- Several times as quick as the default, where the server was built with it.
DO $$ BEGIN
  ALTER TABLE {flow_rows} ALTER COLUMN output SET COMPRESSION lz4;
  ALTER TABLE {job_rows} ALTER COLUMN output SET COMPRESSION lz4;
EXCEPTION WHEN feature_not_supported THEN NULL;
END $$;
