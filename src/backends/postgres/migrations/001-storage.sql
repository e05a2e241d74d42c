ALTER TABLE {flow_rows} ALTER COLUMN tally TYPE jsonb USING tally::jsonb;

-- Room on each page lets a row's next version stay there, which spares the indexes.
ALTER TABLE {flow_rows} SET (fillfactor = 70);
ALTER TABLE {job_rows} SET (fillfactor = 50);
ALTER TABLE {counters} SET (fillfactor = 70);
ALTER TABLE {leases} SET (fillfactor = 50);
ALTER TABLE {totals} SET (fillfactor = 20);
