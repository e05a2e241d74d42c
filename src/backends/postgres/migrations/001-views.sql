-- The views that users query; docs/postgres.md promises their columns. Stored text need not be JSON.

CREATE FUNCTION {json_at}(stored text, field text DEFAULT NULL) RETURNS json LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
  RETURN CASE WHEN field IS NULL THEN nullif(stored, '')::json ELSE nullif(stored, '')::json -> field END;
EXCEPTION WHEN data_exception OR statement_too_complex THEN
  RETURN NULL;
END $$;

CREATE FUNCTION {text_at}(stored text, field text) RETURNS text LANGUAGE sql IMMUTABLE
  RETURN {json_at}(stored, field) #>> '{}';

CREATE FUNCTION {time_of}(milliseconds numeric) RETURNS timestamptz LANGUAGE sql IMMUTABLE
  RETURN to_timestamp(milliseconds / 1000);

CREATE FUNCTION {counts_of}(tally jsonb) RETURNS jsonb LANGUAGE sql IMMUTABLE RETURN (
  WITH states AS (SELECT split_part(key, ':', 1) AS state, sum(value::bigint) AS jobs FROM jsonb_each(tally) GROUP BY 1)
  SELECT '{"total": 0}' || coalesce(jsonb_object_agg(state, jobs), '{}')
  FROM (TABLE states UNION ALL SELECT 'pending', sum(CASE state WHEN 'total' THEN jobs ELSE -jobs END) FROM states) counts
  WHERE jobs <> 0);

CREATE VIEW {flows} AS
SELECT f.id, f.name, f.status,
  {json_at}(i.input, 'args') AS args,
  {json_at}(i.input, 'globals') AS globals,
  {json_at}(f.output) AS output,
  {json_at}(f.error) AS error,
  {counts_of}(f.tally) AS counts,
  {time_of}(f.position / 1000.0) AS created_at,
  {time_of}(f.started_at) AS started_at,
  {time_of}(f.finished_at) AS finished_at,
  {time_of}(f.expires_at) AS expires_at
FROM {flow_rows} f LEFT JOIN {flow_inputs} i ON i.flow = f.id;

-- The join gives a search by flow_id the position that the jobs' index begins with.
CREATE VIEW {jobs} AS
SELECT f.id AS flow_id, j.idx AS index, j.name, j.class, j.queue, j.state,
  {json_at}(j.input, 'params') AS params,
  {json_at}(j.output) AS output,
  {json_at}({text_at}(j.record, 'error')) AS error,
  coalesce({text_at}(j.record, 'attempts')::integer, 0) AS attempts,
  {text_at}(j.record, 'worker') AS worker,
  {text_at}(j.record, 'label') AS label,
  {time_of}({text_at}(j.record, 'enqueuedAt')::numeric) AS enqueued_at,
  {time_of}({text_at}(j.record, 'startedAt')::numeric) AS started_at,
  {time_of}({text_at}(j.record, 'finishedAt')::numeric) AS finished_at
FROM {flow_rows} f JOIN {job_rows} j ON j.position = f.position AND j.flow = f.id
WHERE j.class <> '';
