import { randomUUID } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { Gush, Job, Workflow } from 'gush';
import pg from 'pg';
import { afterAll, expect, onTestFinished, test } from 'vitest';
import openPostgres from '../../dist/backends/postgres/index.js';
import { queueSchema } from '../../src/backends/postgres/names.ts';
import { applyAll, until } from '../../dist/contract/rig.js';
import {
  change,
  claimOf,
  creation,
  creationAt,
  headOf,
  heldLease,
  jobOf,
  jobsOf,
  leaseOf,
  POSITION,
  range,
  under,
} from '../../dist/contract/samples.js';
import { plainQueue } from '../support/foreign.ts';
import { startPostgres } from '../support/postgres.ts';
import { startProxy } from '../support/proxy.ts';

// With no autovacuum, nothing refreshes a plan behind a test's back.
const server = await startPostgres({ autovacuum: 'off' });
afterAll(() => server.stop());

async function open({ url = server.url, namespace = `t${randomUUID().slice(0, 8)}`, poolSize = 2 } = {}) {
  const backend = await openPostgres({ kind: 'postgres', url }, { namespace, lockDuration: 15_000, poolSize });
  onTestFinished(() => backend.close());
  return { ...backend, namespace, schema: `gush_${namespace}` };
}

async function connect() {
  const client = new pg.Client(server.url);
  await client.connect();
  onTestFinished(() => client.end());
  return async (sql: string, values?: unknown[]) => (await client.query(sql, values)).rows;
}

async function proxied() {
  const proxy = await startProxy(server.url);
  onTestFinished(() => proxy.stop());
  return proxy;
}

test('the join in the docs finds the failed job of a real flow', async () => {
  class Print extends Job<{ copies: number }> {
    perform() {
      throw new Error('Out of paper');
    }
  }
  class Publish extends Workflow {
    configure(_title: string) {
      this.run(Print, { params: { copies: 2 } });
    }
  }
  const gush = new Gush({ url: server.url, logger: 'silent' });
  onTestFinished(() => gush.close());
  gush.register(Print, Publish);
  await gush.worker();
  const flow = await (await gush.start(Publish, { args: ['Emma'], globals: { shop: 1 } })).wait();

  const query = await connect();
  await query("CREATE TABLE books AS SELECT 'Emma' AS title, $1::text AS flow_id", [flow.id]);
  const docs = readFileSync(new URL('../../docs/postgres.md', import.meta.url), 'utf8');
  expect(await query(/```sql\n([^`]+)```/.exec(docs)![1]!)).toEqual([
    { title: 'Emma', status: 'failed', job: 'Print', reason: 'Out of paper' },
  ]);
  const times = { started_at: expect.any(Date), finished_at: expect.any(Date) };
  expect(await query('TABLE gush_gush.flows')).toMatchObject([
    { name: 'Publish', args: ['Emma'], globals: { shop: 1 }, counts: { total: 1, failed: 1 }, ...times },
  ]);
  expect(await query('TABLE gush_gush.jobs')).toMatchObject([{ params: { copies: 2 }, attempts: 1, ...times }]);
});

test('the views give exact times, count pending jobs, hide hidden nodes, and show null for what is not JSON', async () => {
  const { store, schema } = await open();
  const record = JSON.stringify({ startedAt: 1_800_000_000_123, error: 'sealed' });
  const insert = [jobOf(0, { record, output: 'sealed' }), jobOf(1, { class: '' }), jobOf(2, { output: '"\\u0000"' })];
  const tally = { 'total:q': 2, 'total:a:b': 1, 'failed:a:b': 1 };
  await applyAll(store, [creation('f', { insert, tally, head: headOf({ output: '{', error: '' }) })]);
  const query = await connect();
  const counts = { total: 3, failed: 1, pending: 2 };
  expect(await query(`TABLE ${schema}.flows`)).toMatchObject([
    { args: null, output: null, error: null, counts, created_at: new Date(POSITION / 1000), started_at: null },
  ]);
  expect(await query(`TABLE ${schema}.jobs ORDER BY index`)).toMatchObject([
    { index: 0, params: null, output: null, error: null, started_at: new Date(1_800_000_000_123) },
    { index: 2, output: '\u0000', attempts: 0 },
  ]);
});

test.each([false, true])('plans made for empty tables look rows up by key (analyzed: %s)', async (analyzed) => {
  const { store, schema } = await open();
  const query = await connect();
  if (analyzed) await query('VACUUM ANALYZE');
  const ticket = { key: 'line', holder: 'h' };
  /** Runs every hot statement on this one session, and gives the number of pages that they read. */
  const cost = async (flow: string, size: number) => {
    await applyAll(store, [
      creation(flow, { insert: jobsOf(size), open: [heldLease(flow), ...range(size).map((n) => leaseOf(flow + n))] }),
    ]);
    const write = {
      ...change(flow, { lease: under(1, 'b', flow), head: headOf({ epoch: 'e2', uniqueKey: flow }), discard: [1] }),
      update: { 0: { state: 'running', record: 'r' } },
      tally: { 'running:q': 1 },
      count: [['c', 1]],
      close: [`${flow}0`],
      rewrite: [{ id: `${flow}1`, body: 'b' }],
      leave: [ticket],
      join: [{ ...ticket, capacity: 1, lease: flow }],
    };
    const [row] = await query(
      `EXPLAIN (ANALYZE, BUFFERS, FORMAT JSON) SELECT ${schema}.write_batch($1, $2, $2, $2, NULL),
       (SELECT count(*) FROM ${schema}.claim_leases($3, 16)), ${schema}.take_due_leases(10, 600000),
       ${schema}.write_step($4, 'e2', $4, $5, 2, 'b', '{0}', '{succeeded}', '{r}', '{o}', '{succeeded:q}', '{1}')`,
      [JSON.stringify([write]), [flow], JSON.stringify([claimOf(flow, null)]), flow, under(1).token],
    );
    expect(await store.readFlows([flow])).toMatchObject([{ epoch: 'e2', tally: { 'succeeded:q': 1 } }]);
    const { Plan } = row['QUERY PLAN'][0];
    return Plan['Shared Hit Blocks'] + Plan['Shared Read Blocks'];
  };
  await cost('first', 2);
  const whenEmpty = await cost('second', 2);
  const join = (n: number) => [{ key: 'line', holder: `h${n}`, capacity: 1, lease: `l${n}` }];
  await applyAll(
    store,
    range(15_000).map((n) => creationAt(`flow-${n}`, n, { insert: jobsOf(1), counters: { c: 1 }, join: join(n) })),
  );
  // Deeper indexes cost a page more each; a scan would cost hundreds.
  expect(await cost('third', 20_000)).toBeLessThan(whenEmpty + 100);
});

test('a huge creation under way holds up no other flow, and a rival for its id or key gets its verdict', async () => {
  const { store, schema } = await open({ poolSize: 4 });
  const [query, blocker] = [await connect(), await connect()];
  const waiters = (count: number) =>
    expect.poll(() => query('SELECT FROM pg_locks WHERE NOT granted'), { timeout: 4000 }).toHaveLength(count);
  // The huge write comes to its counters last, and waits there.
  await blocker(`BEGIN; INSERT INTO ${schema}.counters VALUES ('huge', 'c', 0)`);
  const head = headOf({ uniqueKey: 'key' });
  const counters = { c: 1, ...Object.fromEntries(range(20_000).map((n) => [`c${n}`, 1])) };
  const huge = store.write([creation('huge', { head, counters })]);
  await waiters(1);
  const [{ id }] = await query(`SELECT 'f' || n AS id FROM generate_series(1, 100000) n
    WHERE hashtext('f' || n) & 511 = hashtext('huge') & 511 LIMIT 1`);
  await applyAll(store, [creation(id)]);

  const rivals = [creation('huge', { head: headOf({ epoch: 'other' }) }), creation('rival', { head })];
  const failures = rivals.map((write) => store.write([write]).catch((error) => error));
  await waiters(3);
  await blocker('ROLLBACK');
  expect(await huge).toMatchObject([{ is: 'ok' }]);
  expect(await Promise.all(failures)).toMatchObject([{ transient: true }, { transient: true }]);
  expect(await store.write(rivals)).toEqual([{ is: 'exists' }, { is: 'overlap', flow: 'huge' }]);
});

test('queues share the pool and one listening connection', async () => {
  const { store, queue } = await open({ url: `${server.url}?application_name=counted`, poolSize: 2 });
  await store.subscribe(() => {});
  const consumers = range(12).map((n) => queue.consume(`q${n}`));
  await Promise.all(consumers.flatMap((consumer) => [consumer.take(), consumer.wait()]));
  const query = await connect();
  expect(await query("SELECT FROM pg_stat_activity WHERE application_name = 'counted'")).toHaveLength(3);
});

test('after a migration, a role that may only change rows can work', async () => {
  const { store, namespace } = await open();
  await store.migrate();
  const query = await connect();
  const schemas = (await query('SELECT nspname FROM pg_namespace WHERE nspname ~ $1', [namespace]))
    .map((row) => row.nspname)
    .join();
  await query(`CREATE ROLE modest LOGIN; GRANT USAGE ON SCHEMA ${schemas} TO modest;
    GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA ${schemas} TO modest;
    GRANT USAGE ON ALL SEQUENCES IN SCHEMA ${schemas} TO modest`);
  const url = server.url.replace('gush@', 'modest@');
  const modest = await open({ url, namespace });
  await applyAll(modest.store, [creation('f', { insert: jobsOf(1) }), change('f', { remove: true })]);
  await modest.queue.add([{ id: 'd', queue: 'q', priority: 0, leases: ['l'] }]);
  expect(await modest.queue.consume('q').take()).toMatchObject({ leases: ['l'] });
  await expect(open({ url })).rejects.toMatchObject({ transient: false, message: expect.stringContaining('Grant') });
});

test("another's BullMQ queue is reached through a URL that has options of its own", async () => {
  const { address, size } = await plainQueue(server.url, { queue: 'images', schema: 'theirs' }, onTestFinished);
  const { foreign } = await open({ url: `${server.url}?options=-c%20work_mem%3D8MB` });
  await foreign!.add(address, 'job', 'resize', '{}');
  expect([await foreign!.read(address, 'job'), await size()]).toEqual([{ is: 'pending' }, 1]);
});

test('diagnose gives the version and flags a risky setting', async () => {
  const findings = await (await open()).store.diagnose();
  expect(findings[0]?.message).toMatch(/^PostgreSQL \d+/);
  expect(findings.filter(({ level }) => level !== 'ok')).toMatchObject([{ check: 'autovacuum', level: 'warning' }]);
});

test('a silent server fails calls as transient, by address and without the password, and lets close end', async () => {
  const proxy = await proxied();
  const url = proxy.url.replace('gush@', 'gush:hunter2@');
  const backend = await open({ url });
  await backend.store.subscribe(() => {});
  proxy.setStalled(true);
  for (const error of await Promise.all([open({ url }), backend.store.now()].map((call) => call.catch((e) => e)))) {
    expect(error).toMatchObject({ transient: true, message: expect.stringContaining(new URL(url).host) });
    expect(error.message).not.toContain('hunter2');
  }
  await backend.close();
});

test('the pool and the subscription come back after a restart', async () => {
  const { store } = await open();
  const heard: (string | null)[] = [];
  await store.subscribe((notice) => heard.push(notice));
  await applyAll(store, [creation('f')]);
  await server.restart();
  await until('the gap is reported', () => heard.includes(null));
  await applyAll(store, [change('f', { notice: 'back' })]);
  await until('the notice arrives', () => heard.includes('back'));
  expect(heard).toEqual([null, 'back']);
});

test("BullMQ's event function is replaced once, so it never vanishes under a process that got there first", async () => {
  const { namespace, queue } = await open();
  await queue.arePaused(['q']);
  const [first, observer] = [await connect(), await connect()];
  const signature = 'publish_event(text, text, jsonb)';
  const replace = (body: string) =>
    first(`DROP FUNCTION ${signature}; CREATE FUNCTION ${signature} RETURNS bigint LANGUAGE sql ${body}`);
  const identity = () => first(`SELECT '${signature}'::regprocedure::oid`);
  await first(`SET search_path = ${pg.escapeIdentifier(queueSchema(namespace))}`);
  await replace("AS 'SELECT 1::bigint'");
  await first("SELECT pg_advisory_lock('event'::regclass::integer, 0)");
  const second = open({ namespace }).then((backend) => backend.queue.arePaused(['q']));
  await expect.poll(() => observer('SELECT FROM pg_locks WHERE NOT granted'), { timeout: 30_000 }).toHaveLength(1);
  await replace('RETURN 0');
  const before = await identity();
  await first('SELECT pg_advisory_unlock_all()');
  await second;
  expect(await identity()).toEqual(before);
});
