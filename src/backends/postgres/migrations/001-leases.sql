-- The atomic steps on leases. Like writes, they lock leases in the order of their ids, and answer with each one's place
-- in the request, counted from 1.

CREATE FUNCTION {claim_leases}(claims jsonb, small_flow integer) RETURNS TABLE (place bigint, answer json)
LANGUAGE plpgsql SET enable_seqscan = off SET enable_bitmapscan = off SET plan_cache_mode = force_generic_plan AS $$
DECLARE
  c jsonb;
BEGIN
  FOR c, place IN SELECT * FROM jsonb_array_elements(claims) WITH ORDINALITY e(v, n) ORDER BY v ->> 'id' COLLATE "C", n
  LOOP
    UPDATE {leases} SET holder = c ->> 'holder', token = c ->> 'token', check_at = (c ->> 'checkAt')::bigint
    WHERE id = c ->> 'id' AND (token = c ->> 'token' OR (token IS NULL AND delivery IS NOT DISTINCT FROM c ->> 'delivery'));
    CONTINUE WHEN NOT FOUND;

    -- One statement, so one snapshot, taken after any wait for the lease's lock.
    SELECT json_build_object(
      'lease', json_build_object('id', l.id, 'flow', l.flow, 'queue', l.queue, 'priority', l.priority, 'body', l.body,
        'delivery', l.delivery, 'holder', l.holder, 'token', l.token, 'checkAt', l.check_at, 'seq', l.seq,
        'counted', l.counted::json),
      'flow', CASE WHEN f.id IS NOT NULL THEN json_build_object('id', f.id, 'name', f.name, 'position', f.position,
        'epoch', f.epoch, 'status', f.status, 'startedAt', f.started_at, 'finishedAt', f.finished_at,
        'expiresAt', f.expires_at, 'uniqueKey', f.unique_key, 'meta', f.meta, 'output', f.output, 'error', f.error,
        'tally', f.tally, 'input', (SELECT input FROM {flow_inputs} WHERE flow = f.id)) END,
      'jobs', coalesce((
        SELECT json_agg(j ORDER BY index) FROM (
          SELECT idx AS index, name, class, queue, spec, input, state, record FROM {job_rows}
          WHERE position = f.position AND flow = f.id AND (
            SELECT idx FROM {job_rows} WHERE position = f.position AND flow = f.id AND idx >= small_flow LIMIT 1
          ) IS NULL) j), '[]'))
    INTO answer
    FROM {leases} l LEFT JOIN LATERAL (SELECT * FROM {flow_rows} WHERE id = l.flow LIMIT 1) f ON true
    WHERE l.id = c ->> 'id';
    RETURN NEXT;
  END LOOP;
END $$;

CREATE FUNCTION {amend_leases}(amendments jsonb) RETURNS TABLE (place bigint)
LANGUAGE plpgsql SET enable_seqscan = off SET enable_bitmapscan = off SET plan_cache_mode = force_generic_plan AS $$
DECLARE
  a jsonb;
BEGIN
  FOR a, place IN
    SELECT * FROM jsonb_array_elements(amendments) WITH ORDINALITY e(v, n) ORDER BY v ->> 'id' COLLATE "C", n
  LOOP
    UPDATE {leases} SET token = a -> 'to' ->> 'token', delivery = a -> 'to' ->> 'delivery',
      holder = a -> 'to' ->> 'holder', check_at = (a -> 'to' ->> 'checkAt')::bigint
    WHERE id = a ->> 'id' AND token IS NOT DISTINCT FROM a -> 'from' ->> 'token'
      AND delivery IS NOT DISTINCT FROM a -> 'from' ->> 'delivery';
    IF FOUND THEN RETURN NEXT; END IF;
  END LOOP;
END $$;

-- A lease that another transaction has locked is passed over: it stays due, and `next` says so.
CREATE FUNCTION {take_due_leases}(most bigint, postpone bigint) RETURNS json
LANGUAGE plpgsql SET enable_seqscan = off SET enable_bitmapscan = off SET plan_cache_mode = force_generic_plan AS $$
DECLARE
  moment bigint := {now_ms}();
  due record;
  taken json[] := '{}';
BEGIN
  FOR due IN
    SELECT id, flow, queue, priority, body, delivery, holder, token, check_at AS "checkAt", seq, counted::json
    FROM {leases} WHERE check_at <= moment ORDER BY check_at, id LIMIT most FOR UPDATE SKIP LOCKED
  LOOP
    UPDATE {leases} SET check_at = moment + postpone WHERE id = due.id;
    taken := taken || to_json(due);
  END LOOP;
  RETURN json_build_object('leases', taken, 'now', moment,
    'next', (SELECT check_at FROM {leases} WHERE check_at IS NOT NULL ORDER BY check_at LIMIT 1));
END $$;
