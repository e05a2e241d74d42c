-- Applies a batch of writes; sqlite/write.ts is its twin. They arrive as jsonb, in which opaque values are only strings.
-- A long output is instead its offset and length in `texts`, since jsonb would be parsed once and copied many times.
--
-- A session keeps its plans, and may make them while the tables are empty. So no statement here joins two sets: each
-- looks its rows up by their whole key, and the entry points forbid the planner a sequential scan.
--
-- A query costs several times as much as a plain expression, so functions are called by assignment, not by PERFORM.

CREATE FUNCTION {now_ms}() RETURNS bigint LANGUAGE sql
  RETURN floor(date_part('epoch', clock_timestamp()) * 1000)::bigint;

CREATE FUNCTION {add_to_key}(tally jsonb, key text, amount bigint) RETURNS jsonb LANGUAGE sql STABLE RETURN
  jsonb_strip_nulls(tally || jsonb_build_object(key, nullif(coalesce((tally -> key)::bigint, 0) + amount, 0)));

CREATE FUNCTION {add_tally}(base jsonb, change jsonb, sign integer) RETURNS jsonb LANGUAGE plpgsql STABLE AS $$
DECLARE
  keys jsonb := jsonb_path_query_array(change, '$.keyvalue().key');
BEGIN
  FOR i IN 0 .. jsonb_array_length(keys) - 1 LOOP
    base := {add_to_key}(base, keys ->> i, sign * (change -> (keys ->> i))::bigint);
  END LOOP;
  RETURN base;
END $$;

CREATE FUNCTION {if_rare}(state text) RETURNS text LANGUAGE sql IMMUTABLE
  RETURN CASE WHEN state <> ALL ('{"pending", "enqueued", "running", "succeeded"}'::text[]) THEN state END;

CREATE FUNCTION {output_of}(part jsonb, texts bytea) RETURNS text LANGUAGE sql STABLE RETURN coalesce(
  part ->> 'output', convert_from(substr(texts, (part -> 'at')::integer + 1, (part -> 'bytes')::integer), 'UTF8'));

-- The parts of a write that can be huge. `update` is an object by index. The flow's row is locked, so its jobs stay put.
CREATE FUNCTION {change_rows}(the_flow text, the_position bigint, w jsonb, texts bytea) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
  changes jsonb := w -> 'update';
BEGIN
  IF w ? 'discard' THEN
    DELETE FROM {job_rows} WHERE ctid = ANY (ARRAY(
      SELECT (SELECT ctid FROM {job_rows} WHERE position = the_position AND flow = the_flow AND idx = i::integer)
      FROM jsonb_array_elements(w -> 'discard') i));
  END IF;
  IF w ? 'insert' THEN
    INSERT INTO {job_rows} (position, flow, idx, name, class, queue, spec, input, state, record, output, rare_state)
    SELECT the_position, the_flow, j.*, {if_rare}(j.state) FROM jsonb_to_recordset(w -> 'insert')
      AS j(index integer, name text, class text, queue text, spec text, input text, state text, record text, output text);
  END IF;
  IF changes IS NOT NULL THEN
    UPDATE {job_rows} SET (state, rare_state, record, output, log) = (
      SELECT c ->> 'state', {if_rare}(c ->> 'state'), c ->> 'record',
        CASE WHEN c ? 'output' THEN {output_of}(c, texts) ELSE output END,
        CASE WHEN c ? 'log' THEN c ->> 'log' ELSE log END
      FROM (SELECT changes -> idx::text OFFSET 0) change(c))
    WHERE ctid = ANY (ARRAY(
      SELECT (SELECT ctid FROM {job_rows} WHERE position = the_position AND flow = the_flow AND idx = i::integer)
      FROM jsonb_object_keys(changes) i));
  END IF;
  IF w ? 'counters' THEN
    INSERT INTO {counters} (flow, key, amount) SELECT the_flow, key, value::bigint FROM jsonb_each(w -> 'counters');
  END IF;
END $$;

CREATE FUNCTION {add_counts}(the_flow text, counts jsonb) RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE
  counted bigint[];
  one bigint;
BEGIN
  FOR i IN 0 .. jsonb_array_length(counts) - 1 LOOP
    INSERT INTO {counters} AS c (flow, key, amount) VALUES (the_flow, counts -> i ->> 0, (counts -> i -> 1)::bigint)
    ON CONFLICT (flow, key) DO UPDATE SET amount = c.amount + excluded.amount RETURNING amount INTO one;
    counted[i + 1] := one;
  END LOOP;
  RETURN to_jsonb(counted);
END $$;

-- `flow || ''` keeps the planner off the index by flow, which may hold many leases.
CREATE FUNCTION {change_leases}(the_flow text, w jsonb) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
  closed jsonb := coalesce(w -> 'close', '[]');
  rewritten jsonb := coalesce(w -> 'rewrite', '[]');
BEGIN
  FOR i IN 0 .. jsonb_array_length(closed) - 1 LOOP
    DELETE FROM {leases} WHERE id = closed ->> i AND flow || '' = the_flow;
  END LOOP;
  FOR i IN 0 .. jsonb_array_length(rewritten) - 1 LOOP
    UPDATE {leases} SET body = rewritten -> i ->> 'body' WHERE id = rewritten -> i ->> 'id' AND flow || '' = the_flow;
  END LOOP;
  IF w ? 'open' THEN
    INSERT INTO {leases} (flow, id, queue, priority, body, delivery, holder, token, check_at)
    SELECT the_flow, l.* FROM jsonb_to_recordset(w -> 'open')
      AS l(id text, queue text, priority integer, body text, delivery text, holder text, token text, "checkAt" bigint)
    ON CONFLICT DO NOTHING;
  END IF;
END $$;

-- Returns whether some waiter became a holder.
CREATE FUNCTION {change_lines}(leaving jsonb, joining jsonb) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
  t jsonb;
  touched text;
  holders bigint;
  waiter {tickets};
  granted boolean := false;
BEGIN
  FOR t IN SELECT jsonb_array_elements(leaving) LOOP
    DELETE FROM {tickets} WHERE key = t ->> 'key' AND holder = t ->> 'holder';
  END LOOP;
  FOR t IN SELECT jsonb_array_elements(joining) LOOP
    INSERT INTO {tickets} (key, holder, capacity, lease, place)
    VALUES (t ->> 'key', t ->> 'holder', (t -> 'capacity')::bigint, t ->> 'lease', 1 + coalesce(
      (SELECT place FROM {tickets} WHERE key = t ->> 'key' AND place IS NOT NULL ORDER BY place DESC LIMIT 1), 0))
    ON CONFLICT DO NOTHING;
  END LOOP;
  FOR touched IN SELECT DISTINCT value ->> 'key' FROM jsonb_array_elements(leaving || joining) LOOP
    SELECT count(*) INTO holders FROM {tickets} WHERE key = touched AND place IS NULL;
    LOOP
      SELECT * INTO waiter FROM {tickets} WHERE key = touched AND place IS NOT NULL ORDER BY place LIMIT 1;
      EXIT WHEN NOT FOUND OR holders >= waiter.capacity;
      UPDATE {tickets} SET place = NULL WHERE key = touched AND holder = waiter.holder;
      UPDATE {leases} SET check_at = {now_ms}() WHERE id = waiter.lease;
      holders := holders + 1;
      granted := true;
    END LOOP;
  END LOOP;
  RETURN granted;
END $$;

CREATE FUNCTION {own_shard}() RETURNS integer LANGUAGE sql STABLE RETURN pg_backend_pid() % 1024;

-- Each session adds to a shard of its own, so writers do not queue on a row. Shards cancel out only in sum, so a batch
-- that removes flows folds them into shard -1, where zeros can be deleted.
CREATE FUNCTION {add_to_totals}(change jsonb, fold boolean) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  IF fold THEN
    PERFORM pg_advisory_xact_lock('{totals}'::regclass::integer, 0);
    WITH folded AS (
      DELETE FROM {totals} WHERE ctid = ANY (ARRAY(SELECT ctid FROM {totals} FOR UPDATE SKIP LOCKED))
      RETURNING key, amount)
    INSERT INTO {totals} (shard, key, amount)
    SELECT -1, key, sum(amount) FROM (TABLE folded UNION ALL SELECT key, value::bigint FROM jsonb_each(change)) parts
    GROUP BY key HAVING sum(amount) <> 0;
  ELSIF change <> '{}' THEN
    INSERT INTO {totals} AS t (shard, key, amount)
    SELECT {own_shard}(), key, value::bigint FROM jsonb_each(change) ORDER BY key COLLATE "C"
    ON CONFLICT (shard, key) DO UPDATE SET amount = t.amount + excluded.amount;
  END IF;
END $$;

-- Locks are taken in one order: names, flows, leases, totals. `names` are of what may have no row to lock yet: new
-- flows, unique keys and lines. They share 512 locks, since the server's lock table is small. The lists of ids are
-- null when there is at most one of each, which the write itself then locks.
CREATE FUNCTION {write_batch}(writes jsonb, names text[], flow_ids text[], lease_ids text[], texts bytea)
RETURNS jsonb LANGUAGE plpgsql
SET enable_seqscan = off SET enable_bitmapscan = off SET plan_cache_mode = force_generic_plan AS $$
DECLARE
  w jsonb;
  own jsonb;
  head jsonb;
  the_flow text;
  stored record;
  held record;
  rival text;
  new_tally jsonb;
  new_counted jsonb;
  granted boolean;
  verdict jsonb;
  verdicts jsonb[];
  batch_tally jsonb := '{}';
  removed boolean := false;
  nothing text;
BEGIN
  IF cardinality(names) = 1 THEN
    nothing := pg_advisory_xact_lock('{format}'::regclass::integer, hashtext(names[1]) & 511);
  ELSIF names IS NOT NULL THEN
    PERFORM pg_advisory_xact_lock('{format}'::regclass::integer, bucket)
    FROM (SELECT DISTINCT hashtext(name) & 511 FROM unnest(names) name ORDER BY 1) buckets(bucket);
  END IF;
  IF flow_ids IS NOT NULL THEN
    PERFORM FROM {flow_rows} WHERE id = ANY (flow_ids) ORDER BY id FOR UPDATE;
    PERFORM FROM {leases} WHERE id = ANY (lease_ids) ORDER BY id FOR UPDATE;
  END IF;

  FOR i IN 0 .. jsonb_array_length(writes) - 1 LOOP
    w := writes -> i;
    the_flow := w ->> 'flow';
    own := w -> 'lease';
    head := w -> 'head';
    verdict := NULL;
    SELECT position, epoch, tally INTO stored FROM {flow_rows} WHERE id = the_flow FOR UPDATE;
    new_tally := coalesce(stored.tally, '{}');

    IF own IS NOT NULL THEN
      SELECT seq, counted INTO held FROM {leases} WHERE id = own ->> 'id' AND token = own ->> 'token' FOR UPDATE;
      IF held.seq = (own -> 'seq')::integer THEN
        verdict := jsonb_build_object('is', 'ok', 'counted', held.counted::jsonb, 'granted', false);
      ELSIF held.seq + 1 IS DISTINCT FROM (own -> 'seq')::integer THEN
        verdict := '{"is": "revoked"}';
      END IF;
    END IF;
    verdict := coalesce(verdict, CASE
      WHEN stored.epoch = head ->> 'epoch' THEN '{"is": "ok", "counted": [], "granted": false}'::jsonb
      WHEN w ? 'create' AND stored.epoch IS NOT NULL THEN '{"is": "exists"}'
      WHEN w ->> 'epoch' IS NOT NULL AND w ->> 'epoch' IS DISTINCT FROM stored.epoch THEN '{"is": "stale"}'
    END);
    IF verdict IS NULL AND head ->> 'uniqueKey' IS NOT NULL THEN
      SELECT id INTO rival FROM {flow_rows} WHERE unique_key = head ->> 'uniqueKey' AND id <> the_flow;
      IF FOUND THEN verdict := jsonb_build_object('is', 'overlap', 'flow', rival); END IF;
    END IF;

    IF verdict IS NULL THEN
      IF w ? 'tally' THEN
        new_tally := {add_tally}(new_tally, w -> 'tally', 1);
        batch_tally := {add_tally}(batch_tally, w -> 'tally', 1);
      END IF;
      IF w ? 'create' THEN
        stored.position := (w -> 'create' -> 'position')::bigint;
        INSERT INTO {flow_rows} (id, name, position, tally, epoch, status, started_at, finished_at, expires_at,
          unique_key, meta, output, error)
        VALUES (the_flow, w -> 'create' ->> 'name', stored.position, new_tally, head ->> 'epoch', head ->> 'status',
          (head ->> 'startedAt')::bigint, (head ->> 'finishedAt')::bigint, (head ->> 'expiresAt')::bigint,
          head ->> 'uniqueKey', head ->> 'meta', {output_of}(head, texts), head ->> 'error');
        INSERT INTO {flow_inputs} (flow, input) VALUES (the_flow, w -> 'create' ->> 'input');
      ELSIF head IS NOT NULL THEN
        UPDATE {flow_rows} SET tally = new_tally, epoch = head ->> 'epoch', status = head ->> 'status',
          started_at = (head ->> 'startedAt')::bigint, finished_at = (head ->> 'finishedAt')::bigint,
          expires_at = (head ->> 'expiresAt')::bigint, unique_key = head ->> 'uniqueKey', meta = head ->> 'meta',
          output = {output_of}(head, texts), error = head ->> 'error'
        WHERE id = the_flow;
      ELSIF new_tally <> stored.tally THEN
        UPDATE {flow_rows} SET tally = new_tally WHERE id = the_flow;
      END IF;

      IF w ? 'counters' AND NOT w ? 'create' THEN DELETE FROM {counters} WHERE flow = the_flow; END IF;
      IF w ?| ARRAY['discard', 'insert', 'update', 'counters'] THEN
        nothing := {change_rows}(the_flow, stored.position, w, texts);
      END IF;
      new_counted := CASE WHEN w ? 'count' THEN {add_counts}(the_flow, w -> 'count') ELSE '[]' END;

      IF own -> 'body' = 'null' THEN
        DELETE FROM {leases} WHERE id = own ->> 'id';
      ELSIF own IS NOT NULL THEN
        UPDATE {leases} SET seq = seq + 1, counted = new_counted::text, body = own ->> 'body' WHERE id = own ->> 'id';
      END IF;
      IF w ?| ARRAY['close', 'rewrite', 'open'] THEN nothing := {change_leases}(the_flow, w); END IF;
      granted := false;
      IF w ?| ARRAY['leave', 'join'] THEN
        granted := {change_lines}(coalesce(w -> 'leave', '[]'), coalesce(w -> 'join', '[]'));
      END IF;

      IF w ? 'remove' THEN
        DELETE FROM {job_rows} WHERE position = stored.position AND flow = the_flow;
        DELETE FROM {counters} WHERE flow = the_flow;
        DELETE FROM {flow_inputs} WHERE flow = the_flow;
        DELETE FROM {flow_rows} WHERE id = the_flow;
        batch_tally := {add_tally}(batch_tally, new_tally, -1);
        new_tally := '{}';
        removed := true;
      END IF;
      IF w ? 'notice' THEN nothing := pg_notify((parse_ident('{format}'))[1], w ->> 'notice'); END IF;
      verdict := jsonb_build_object('is', 'ok', 'counted', new_counted, 'granted', granted);
      -- Tells the sender of a huge write that it is no repeat, so the rest of its rows are wanted.
      IF w ? 'partial' THEN verdict := verdict || '{"applied": true}'; END IF;
    END IF;

    IF w ? 'report' AND verdict ->> 'is' = 'ok' THEN verdict := verdict || jsonb_build_object('tally', new_tally); END IF;
    verdicts[i + 1] := verdict;
  END LOOP;

  nothing := {add_to_totals}(batch_tally, removed);
  RETURN to_jsonb(verdicts);
END $$;

-- More rows of a huge write, in the transaction in which `write_batch` applied the rest of it.
CREATE FUNCTION {write_more}(the_flow text, w jsonb, texts bytea) RETURNS void LANGUAGE plpgsql
SET enable_seqscan = off SET enable_bitmapscan = off SET plan_cache_mode = force_generic_plan AS $$
BEGIN
  PERFORM {change_rows}(the_flow, position, w, texts) FROM {flow_rows} WHERE id = the_flow;
END $$;
