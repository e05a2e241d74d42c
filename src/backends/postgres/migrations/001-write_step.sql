-- The commonest write, when it travels alone: a lease goes on, a few jobs change, and the tally with them. PL/pgSQL sets
-- up each expression anew in every transaction, so this costs far less than `write_batch`. It takes the same locks in
-- the same order. Where a guard fails it changes nothing and returns false, and `write_batch` gives the verdict.
CREATE FUNCTION {write_step}(
  the_flow text, the_epoch text, the_lease text, the_token text, new_seq integer, new_body text,
  indexes integer[], states text[], records text[], outputs text[], keys text[], amounts bigint[]
) RETURNS boolean LANGUAGE plpgsql
SET enable_seqscan = off SET enable_bitmapscan = off SET plan_cache_mode = force_generic_plan AS $$
DECLARE
  the_position bigint;
  new_tally jsonb;
BEGIN
  SELECT position, tally INTO the_position, new_tally FROM {flow_rows} WHERE id = the_flow AND epoch = the_epoch FOR UPDATE;
  IF NOT FOUND THEN RETURN false; END IF;
  UPDATE {leases} SET seq = new_seq, counted = '[]', body = new_body
  WHERE id = the_lease AND token = the_token AND seq = new_seq - 1;
  IF NOT FOUND THEN RETURN false; END IF;

  FOR i IN 1 .. cardinality(indexes) LOOP
    UPDATE {job_rows} SET state = states[i], rare_state = {if_rare}(states[i]), record = records[i],
      output = coalesce(outputs[i], output)
    WHERE position = the_position AND flow = the_flow AND idx = indexes[i];
  END LOOP;
  FOR i IN 1 .. cardinality(keys) LOOP
    new_tally := {add_to_key}(new_tally, keys[i], amounts[i]);
    UPDATE {totals} SET amount = amount + amounts[i] WHERE shard = {own_shard}() AND key = keys[i];
    IF NOT FOUND THEN
      INSERT INTO {totals} AS t (shard, key, amount) VALUES ({own_shard}(), keys[i], amounts[i])
      ON CONFLICT (shard, key) DO UPDATE SET amount = t.amount + excluded.amount;
    END IF;
  END LOOP;
  UPDATE {flow_rows} SET tally = new_tally WHERE id = the_flow;
  RETURN true;
END $$;
