ALTER TABLE {job_rows} ADD COLUMN rare_state text
  AS (CASE WHEN state NOT IN ('pending', 'enqueued', 'running', 'succeeded') THEN state END);
CREATE INDEX {index jobs_by_rare_state} ON {job_rows} (rare_state, position) WHERE rare_state IS NOT NULL;
