import fc from 'fast-check';
import { afterAll, beforeEach, expect, test } from 'vitest';
import { applyAll, idsOf, scanAll } from '../../dist/contract/rig.js';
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
import type { JobFilter, Store, Write } from '../../dist/engine/backend.js';
import { FLOW_STATUSES, JOB_STATES } from '../../dist/engine/states.js';
import { startRedis } from '../support/redis.js';
import { command } from '../support/redis-topologies.js';
import { failureOf, forThisTest, nextDelivery, open, startProxy } from './helpers.js';

const redis = await startRedis(['--appendonly', 'no']);
afterAll(() => redis.stop());
beforeEach(() => command(redis, 'FLUSHALL'));

const FORMAT_KEY = 'gush:{test}:format';
const keys = async (pattern = '*'): Promise<string[]> => (await command(redis, 'KEYS', pattern)).sort();

/** Makes a write from a client that is cut off for good just after it sends `marker`. */
async function dieAfter(marker: string, write: Write) {
  const proxy = await forThisTest(startProxy(redis.port));
  const { store } = await open(proxy.url);
  proxy.cutAfter = (sent) => (proxy.silent ||= sent.includes(marker));
  expect(await failureOf(store.write([write]))).toMatchObject({ transient: true });
}

const LAST = 29_999;
const observers: Record<string, (store: Store) => Promise<void>> = {
  async readJobs(store) {
    expect(await store.readJobs('f', [LAST], { outputs: false })).toEqual([jobOf(LAST)]);
  },
  async scanJobs(store) {
    expect(await scanAll(store, { flow: 'f', name: `job-${LAST}` })).toHaveLength(1);
  },
  async write(store) {
    const update = [{ index: LAST, state: 'running', record: 'later' } as const];
    const verdicts = await store.write([
      creation('g'),
      change('f', { lease: under(1), update, count: [['join', -1]] }),
    ]);
    expect(verdicts).toMatchObject([{ is: 'ok' }, { is: 'ok', counted: [6] }]);
    expect(await store.readJobs('f', [LAST], { outputs: false })).toMatchObject(update);
  },
  async claim(store) {
    expect(await store.claim([claimOf('missing', null), claimOf('held', null)])).toMatchObject([null, { jobs: [] }]);
  },
};

test.for(Object.keys(observers))('%s finishes a large write whose client died after committing it', async (name) => {
  await dieAfter('"staged"', creation('f', { insert: jobsOf(LAST + 1), counters: { join: 7 }, open: [heldLease()] }));
  expect(await keys('*journal:*')).toHaveLength(1);
  await observers[name]!((await open(redis.url)).store);
  expect(await keys('*journal*')).toEqual([]);
});

test('a large write whose client died before committing it is not seen, and expires', async () => {
  await dieAfter('"inserted"', creation('f', { insert: jobsOf(30_000) }));
  const [format, stage, ...others] = await keys();
  expect([format, others]).toEqual([FORMAT_KEY, []]);
  expect(await command(redis, 'TTL', stage!)).toBeGreaterThan(0);
});

test('the leases and tickets of a large write appear together', async () => {
  const leases = range(8000).map((index) => leaseOf(`l${index}`));
  const join = [{ key: 'k', holder: 'h', capacity: 1, lease: 'l7999' }];
  await dieAfter('"staged"', creation('f', { open: leases, join }));
  const { store } = await open(redis.url);
  expect(idsOf((await store.dueLeases(10, 1000)).leases)).toEqual(['l7999']);
  expect(idsOf(await store.leasesOf(['none', 'f']))).toEqual(idsOf(leases).sort());
});

test('a large write replaces counters, counts on them and discards jobs', async () => {
  const { store } = await open(redis.url);
  await store.write([creation('f', { insert: jobsOf(10_000), counters: { old: 5 }, open: [heldLease()] })]);
  const counters = Object.fromEntries(range(25_000).map((index) => [`c${index}`, index]));
  const discard = range(10_000).slice(2);
  const verdicts = await store.write([
    change('f', { lease: under(1), discard, counters, count: [['c24999', 1]] }),
    change('f', {
      lease: under(2),
      count: [
        ['c24999', 1],
        ['old', 1],
      ],
    }),
  ]);
  expect(verdicts).toMatchObject([{ counted: [25_000] }, { counted: [25_001, 1] }]);
  expect(await store.claim([claimOf('held', null)])).toMatchObject([{ jobs: jobsOf(2) }]);
});

test('a number that Redis would refuse fails the batch before any of it is written', async () => {
  const { store } = await open(redis.url);
  const writes = [creation('f'), creation('g', { open: [leaseOf('l', { checkAt: NaN })] })];
  await expect(store.write(writes)).rejects.toThrow('Cannot store NaN');
  expect(await keys()).toEqual([FORMAT_KEY]);
});

test('reads that outgrow one reply are complete', async () => {
  const { store } = await open(redis.url);
  const bulk = 'x'.repeat(300_000);
  const ids = range(20).map((index) => `f${index}`);
  const head = headOf({ output: bulk });
  await applyAll(
    store,
    ids.map((id, place) => creationAt(id, place, { head, open: [leaseOf(id)] })),
  );
  const jobs = range(40).map((index) => jobOf(index, { output: bulk }));
  await applyAll(store, [change('f0', { insert: jobs })]);

  expect(idsOf(await store.listFlows({}, { offset: 0, limit: 100, order: 'asc' }))).toEqual(ids);
  expect((await store.readFlows(ids)).map((flow) => flow?.id)).toEqual(ids);
  expect((await store.claim(ids.map((id) => claimOf(id, null)))).map((claimed) => claimed?.flow?.id)).toEqual(ids);
  expect(await store.readJobs('f0', range(40), { outputs: true })).toEqual(jobs);
});

test('any page of a list matches a plain sort', async () => {
  const { store } = await open(redis.url);
  const arbitrary = fc.record({
    status: fc.constantFrom(...FLOW_STATUSES),
    name: fc.constantFrom('A', 'B'),
    place: fc.oneof(fc.nat(3), fc.nat(1_000_000_000)),
  });
  const flows = fc.sample(arbitrary, { seed: 1, numRuns: 3000 }).map((flow, index) => ({ ...flow, id: `f${index}` }));
  await applyAll(
    store,
    flows.map(({ id, place, status, name }) => creationAt(id, place, { head: headOf({ status }) }, name)),
  );
  flows.sort((a, b) => a.place - b.place || (a.id < b.id ? -1 : 1));

  const position = fc.nat(1_000_000_000).map((place) => POSITION + place);
  const filters = fc.record(
    { statuses: fc.subarray([...FLOW_STATUSES]), name: fc.constantFrom('A', 'B'), since: position, until: position },
    { requiredKeys: [] },
  );
  const pages = fc.record({ offset: fc.nat(1600), limit: fc.nat(700), order: fc.constantFrom('asc', 'desc') });
  const property = fc.asyncProperty(filters, pages, async (filter, page) => {
    const { statuses, name, since = 0, until = Infinity } = filter;
    const matching = flows.filter(
      (flow) =>
        (statuses?.includes(flow.status) ?? true) &&
        flow.name === (name ?? flow.name) &&
        since <= POSITION + flow.place &&
        POSITION + flow.place < until,
    );
    if (page.order === 'desc') matching.reverse();
    expect(await store.countFlows(filter)).toBe(matching.length);
    expect(idsOf(await store.listFlows(filter, page))).toEqual(
      idsOf(matching.slice(page.offset, page.offset + page.limit)),
    );
  });
  await fc.assert(property, { seed: 2, numRuns: 150 });
});

test('any scan matches a plain filter', async () => {
  const { store } = await open(redis.url);
  const kinds = { class: fc.constantFrom('A', 'B', 'C'), queue: fc.constantFrom('q', 'r') };
  const changes = fc.record({ ...kinds, state: fc.constantFrom(...JOB_STATES) });
  const samples = fc.sample(changes, { seed: 3, numRuns: 500 });
  const flows = range(1200).map((place) => {
    const jobs = range(place % 600 === 7 ? 3500 : 2).map((index) =>
      jobOf(index, index % 97 === 0 ? samples[(place + index) % 500] : { state: 'succeeded' }),
    );
    return { id: `f${1000 + place}`, jobs, status: FLOW_STATUSES[place % 8]! };
  });
  for (const [place, { id, jobs, status }] of flows.entries()) {
    const tally: Record<string, number> = {};
    for (const { state, queue } of jobs) {
      for (const key of state === 'pending' ? ['total'] : ['total', state]) {
        tally[`${key}:${queue}`] = (tally[`${key}:${queue}`] ?? 0) + 1;
      }
    }
    const insert = jobs.map((job) => ({ ...job, state: 'pending' as const }));
    await applyAll(store, [
      creationAt(id, Math.floor(place / 3), { insert }, jobs.length > 2 ? 'Large' : jobs[0]!.class),
      change(id, { update: jobs.toReversed(), tally, head: headOf({ epoch: 'e2', status }) }),
    ]);
  }
  const all = flows.toReversed().flatMap(({ id, jobs }) => jobs.map((job) => ({ flow: id, job })));
  const label = ({ flow, job }: (typeof all)[number]) => `${flow}/${job.index}`;

  const states = fc.uniqueArray(fc.constantFrom(...JOB_STATES), { minLength: 1, maxLength: 2 });
  const filters = fc.record({ ...kinds, states }, { requiredKeys: [] });
  const property = fc.asyncProperty(filters, fc.integer({ min: 50, max: 2000 }), async (filter, limit) => {
    const expected = all.filter(
      ({ job }) =>
        (filter.states?.includes(job.state) ?? true) &&
        job.class === (filter.class ?? job.class) &&
        job.queue === (filter.queue ?? job.queue),
    );
    expect((await scanAll(store, filter, limit)).map(label)).toEqual(expected.map(label));
  });
  await fc.assert(property, { seed: 4, numRuns: 40 });
});

test('one call finds a rare job behind many common ones', async () => {
  const { store } = await open(redis.url);
  const done = (length: number) => range(length).map((index) => jobOf(index, { state: 'succeeded' }));
  const rare = [{ state: 'failed' }, { state: 'running' }, { class: 'Rare' }, { queue: 'rare' }] as const;
  const insert = [
    ...done(60_000),
    ...rare.map((kind, index) => jobOf(60_000 + index, { state: 'succeeded', ...kind })),
  ];
  const finished = { insert: done(2), head: headOf({ status: 'finished' }), tally: { 'total:q': 2, 'succeeded:q': 2 } };
  await applyAll(store, [
    creationAt('large', 0, { insert }, 'Large'),
    ...range(5000).map((place) => creationAt(`f${place}`, place + 1, finished)),
  ]);

  const filters: JobFilter[] = [{ states: ['failed'] }, { states: ['running'] }, { class: 'Rare' }, { queue: 'rare' }];
  for (const [index, filter] of filters.entries()) {
    expect(await store.scanJobs(filter, null, 10)).toMatchObject({
      jobs: [{ job: { index: 60_000 + index } }],
      cursor: null,
    });
  }
  expect(await store.scanJobs({ flow: 'large', name: 'job-59999' }, null, 1)).toMatchObject({
    jobs: [{ job: { index: 59_999 } }],
  });
});

test('a job of a finished four-job flow with no counters left takes under 600 bytes', async () => {
  const { store } = await open(redis.url);
  const used = async () => Number(/used_memory:(\d+)/.exec(await command(redis, 'INFO', 'memory'))![1]);
  const insert = range(4).map((index) => jobOf(index, { spec: 's'.repeat(60), input: '{}' }));
  const update = range(4).map(
    (index) => ({ index, state: 'succeeded', record: 'r'.repeat(110), output: '1' }) as const,
  );
  const head = headOf({ epoch: 'e'.repeat(16), status: 'finished', startedAt: Date.now(), finishedAt: Date.now() });
  let before = 0;
  for (const place of range(2010)) {
    // The first few pay for what the server keeps of scripts and commands.
    if (place === 10) before = await used();
    const id = `${place}`.padStart(26, '0');
    await applyAll(store, [
      creationAt(id, place, { insert, counters: { 3: 2 }, tally: { 'total:gush': 4 } }),
      change(id, { update, head, counters: {}, tally: { 'succeeded:gush': 4 } }),
    ]);
  }
  expect(((await used()) - before) / 8000).toBeLessThan(600);
});

test('removing every flow leaves the format, and what BullMQ keeps of an empty queue', async () => {
  const { store, queue } = await open(redis.url);
  const ticket = (holder: string) => ({ key: 'k', holder, capacity: 1, lease: 'held' });
  const insert = range(2000).map((index) => jobOf(index, { state: JOB_STATES[index % 9]! }));
  await applyAll(store, [
    creation('f', {
      head: headOf({ status: 'failed', uniqueKey: 'u', expiresAt: 1 }),
      insert,
      counters: { a: 1 },
      tally: { 'total:q': 2000 },
      open: [heldLease()],
      join: [ticket('a'), ticket('b')],
    }),
  ]);
  await store.putEntry({ kind: 'worker', key: 'w', value: 'v', ttl: 60_000 });
  await queue.add(range(300).map((index) => ({ id: `d${index}`, queue: 'q', priority: 0, leases: ['held'] })));
  const consumer = queue.consume('q');
  for (const _ of range(300)) await (await nextDelivery(consumer)).finish([]);
  await consumer.close();

  await store.putEntry({ kind: 'worker', key: 'w', value: null });
  await applyAll(store, [change('f', { close: ['held'], leave: [ticket('a'), ticket('b')], remove: true })]);
  const bookkeeping = /:q:q:(events|id|marker|meta|pc|stalled|stalled-check)$/;
  expect((await keys()).filter((key) => !bookkeeping.test(key))).toEqual([FORMAT_KEY]);
  expect(await command(redis, 'XLEN', 'gush:{test}:q:q:events')).toBeLessThan(150);
});
