-- The tables of both dialects. A name in braces is filled in by the dialect; docs/format.md describes each column.
-- No index can stand in for a table's key: PostgreSQL, planning for a table that is still empty, might choose it.

CREATE TABLE {format} (version integer NOT NULL);
INSERT INTO {format} VALUES (0);

CREATE TABLE {flow_rows} (
  id {bytewise} NOT NULL PRIMARY KEY,
  name {bytewise} NOT NULL,
  position bigint NOT NULL,
  epoch text NOT NULL,
  status {bytewise} NOT NULL,
  started_at bigint,
  finished_at bigint,
  expires_at bigint,
  unique_key {bytewise},
  tally text NOT NULL,
  meta text NOT NULL,
  output text,
  error text
);
CREATE INDEX {index flows_by_position} ON {flow_rows} (position);
CREATE INDEX {index flows_by_status} ON {flow_rows} (status, position);
CREATE INDEX {index flows_by_name} ON {flow_rows} (name, position);
CREATE INDEX {index flows_by_expiry} ON {flow_rows} (expires_at) WHERE expires_at IS NOT NULL;
CREATE UNIQUE INDEX {index flows_by_unique_key} ON {flow_rows} (unique_key) WHERE unique_key IS NOT NULL;

-- Apart from the flow's row, which every write rewrites.
CREATE TABLE {flow_inputs} (
  flow {bytewise} NOT NULL PRIMARY KEY,
  input text NOT NULL
);

-- A job that runs and succeeds changes no indexed column. `position` is the flow's. Each dialect adds `rare_state`.
CREATE TABLE {job_rows} (
  position bigint NOT NULL,
  idx integer NOT NULL,
  state text NOT NULL,
  class text NOT NULL,
  queue {bytewise} NOT NULL,
  flow {bytewise} NOT NULL,
  name {bytewise} NOT NULL,
  record text NOT NULL,
  spec text NOT NULL,
  input text NOT NULL,
  output text,
  log text
);
CREATE UNIQUE INDEX {index jobs_in_order} ON {job_rows} (position DESC, flow DESC, idx);
-- A whole name can be too long for an entry of a PostgreSQL index.
CREATE INDEX {index jobs_by_name} ON {job_rows} (substr(name, 1, 200), (-position));
CREATE INDEX {index jobs_by_kind} ON {job_rows} (queue, substr(class, 1, 200));

CREATE TABLE {counters} (
  flow {bytewise} NOT NULL,
  key {bytewise} NOT NULL,
  amount bigint NOT NULL,
  PRIMARY KEY (flow, key)
);

CREATE TABLE {totals} (
  shard integer NOT NULL,
  key {bytewise} NOT NULL,
  amount bigint NOT NULL,
  PRIMARY KEY (shard, key)
);

CREATE TABLE {leases} (
  id {bytewise} NOT NULL PRIMARY KEY,
  flow {bytewise} NOT NULL,
  queue text,
  priority integer NOT NULL,
  delivery text,
  holder text,
  token text,
  check_at bigint,
  seq integer NOT NULL DEFAULT 0,
  counted text NOT NULL DEFAULT '[]',
  body text NOT NULL
);
CREATE INDEX {index leases_by_flow} ON {leases} (flow);
CREATE INDEX {index leases_by_check} ON {leases} (check_at, id) WHERE check_at IS NOT NULL;

CREATE TABLE {tickets} (
  key {bytewise} NOT NULL,
  holder {bytewise} NOT NULL,
  place bigint,
  capacity bigint NOT NULL,
  lease {bytewise} NOT NULL,
  PRIMARY KEY (key, holder)
);
CREATE INDEX {index tickets_in_line} ON {tickets} (key, place) WHERE place IS NOT NULL;
CREATE INDEX {index tickets_held} ON {tickets} (key) WHERE place IS NULL;

CREATE TABLE {entries} (
  kind {bytewise} NOT NULL,
  key {bytewise} NOT NULL,
  expires_at bigint,
  value text NOT NULL,
  PRIMARY KEY (kind, key)
);
CREATE INDEX {index entries_by_expiry} ON {entries} (expires_at) WHERE expires_at IS NOT NULL;
