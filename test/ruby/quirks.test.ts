import { type Gush, Job } from 'gush';
import { expect, test } from 'vitest';
import { importFromRuby } from '../../dist/ruby/import.js';
import { memoryGush } from '../support/backends.ts';
import { type DumpedKey, withRedis } from '../support/redis-dump.ts';
import { AT, DUMP, EXPECTED, FAILED, gemFlow, gemRedis, SUCCEEDED } from './gem.ts';

const gem = gemRedis();

class Step extends Job {
  perform() {
    return 'new';
  }
}

async function imported(...dumps: DumpedKey[][]) {
  await gem.load(...dumps);
  const gush = memoryGush().register(Step);
  return { gush, ...(await importFromRuby(gush, gem.url)) };
}

async function statesOf(gush: Gush, id: string) {
  return Object.fromEntries((await (await gush.find(id)).jobs()).map(({ name, state }) => [name, state]));
}

const index = (name: string, id: string, score: number) => [
  { key: `gush.idx.workflows.${name}`, type: 'zset', value: [[id, score]] },
];

test('each damaged flow is left out with its cause, and the rest go on', async () => {
  const {
    gush,
    failed,
    imported: count,
  } = await imported(
    gemFlow('good', { 'Step|a': SUCCEEDED }),
    [{ key: 'gush.workflows.cut', type: 'string', value: '{"id":"cut","kla' }],
    [{ key: 'gush.workflows.bytes', type: 'string', value: Buffer.from('{"klass":"\xff"}', 'latin1') }],
    [{ key: 'gush.workflows.list', type: 'list', value: ['x'] }],
    [{ key: 'gush.workflows.null', type: 'string', value: 'null' }],
    gemFlow('cycle', { 'A|a': { incoming: ['B'] }, 'B|b': { incoming: ['A'] } }),
    gemFlow('edge', { 'Step|a': { incoming: ['Gone|b'] } }),
    gemFlow('job', {}),
    [{ key: 'gush.jobs.job.Step', type: 'hash', value: { a: 'not json' } }],
    gemFlow('lost', { 'Step|a': {} }, { total: 2 }),
    gemFlow('time', { 'Step|a': { started_at: 'noon' } }),
    gemFlow('huge', { 'Step|a': { ...SUCCEEDED, output_payload: 'x'.repeat(9_000_000) } }),
  );
  expect(Object.fromEntries(failed.map(({ id, message }) => [id, message]))).toEqual({
    cut: 'gush.workflows.cut does not hold valid JSON.',
    bytes: 'gush.workflows.bytes does not hold valid JSON.',
    list: expect.stringContaining('neither a string nor a hash'),
    null: expect.stringContaining('must be an object'),
    cycle: expect.stringContaining('cycle'),
    edge: expect.stringContaining('Gone|b, which is missing'),
    job: 'gush.jobs.job.Step does not hold valid JSON.',
    lost: expect.stringContaining('2 jobs, but only 1'),
    time: expect.stringContaining('started_at in gush.jobs.time.Step'),
    huge: expect.stringContaining('maxPayload'),
  });
  expect([count, (await gush.list()).map(({ id }) => id)]).toEqual([1, ['good']]);
});

test('an id that another workflow has is a failure, and that flow stays', async () => {
  await gem.load(gemFlow('taken', { 'Step|a': {} }));
  const gush = memoryGush();
  await gush.enqueue(Step, { id: 'taken' });
  expect((await importFromRuby(gush, gem.url)).failed).toEqual([
    { id: 'taken', message: 'Its id belongs to a flow of Step, not Made.' },
  ]);
});

test('an integer past 2^53 keeps its digits as a string, with a note', async () => {
  const output = '[9007199254740991,-9007199254740993,"\\"12345678901234567890",0.12345678901234568,1.0e+20]';
  const job = `{"id":"a","klass":"Step","finished_at":${AT},"output_payload":${output}}`;
  const { gush, notes } = await imported(gemFlow('big', {}), [
    { key: 'gush.jobs.big.Step', type: 'hash', value: { a: job } },
  ]);
  expect((await gush.find('big')).output).toEqual([
    9007199254740991,
    '-9007199254740993',
    '"12345678901234567890',
    0.12345678901234568,
    1e20,
  ]);
  expect(notes).toEqual([{ id: 'big', message: expect.stringContaining('-9007199254740993 in gush.jobs.big.Step') }]);
});

test('the dump gives the same jobs without its indexes and its lists of classes and edges', async () => {
  const { gush: current } = await imported(DUMP);
  await withRedis(gem.url, (redis) => redis.flushall());
  const older = DUMP.filter(({ key }) => !key.startsWith('gush.idx.')).map((stored) => {
    if (stored.type !== 'string') return stored;
    const { job_klasses: _classes, dependencies: _edges, ...rest } = JSON.parse(stored.value);
    return { ...stored, value: JSON.stringify(rest) };
  });
  const { gush } = await imported(older);
  for (const { id } of EXPECTED)
    expect(await (await gush.find(id)).jobs()).toEqual(await (await current.find(id)).jobs());
});

test('data from before the indexes, with a key for each job and expiry on the keys', async () => {
  const job = (name: string, fields: object) => ({
    key: `gush.jobs.old.${name}`,
    type: 'string',
    value: JSON.stringify({ name, klass: 'Step', ...fields }),
  });
  await gem.load(gemFlow('old', {}, { total: 2 }), [
    job('Step-b', { ...SUCCEEDED, outgoing: ['Step-a'], output_payload: 1 }),
    job('Step-a', { ...SUCCEEDED, incoming: ['Step-b'], output_payload: 2 }),
  ]);
  const expiry = Date.now() + 86_400_000;
  await withRedis(gem.url, (redis) => redis.pexpireat('gush.workflows.old', expiry));
  const flow = await (await imported()).gush.find('old');
  expect(flow.toJSON()).toMatchObject({ status: 'finished', output: 2, createdAt: new Date(AT * 1000).toISOString() });
  expect(Math.abs(Date.parse(flow.expiresAt!) - expiry)).toBeLessThan(60_000);
  expect(await flow.job('Step-2')).toMatchObject({ parents: ['Step'], output: 2 });
});

test('an edge from a class with several jobs comes from the one that lists the child', async () => {
  const { gush, notes } = await imported(
    gemFlow('bare', {
      'Step|a': {},
      'Step|b': { outgoing: ['Last|d'] },
      'Step|c': {},
      'Last|d': { incoming: ['Step'] },
    }),
  );
  expect((await (await gush.find('bare')).job('Last')).parents).toEqual(['Step-2']);
  expect(notes[0]!.message).toBe('Last comes after one of 3 jobs of Step, here Step-2.');
});

test('a half-run flow does not expire, and keeps its ttl for its end', async () => {
  const { gush, notes } = await imported(
    gemFlow('half', { 'Step|a': { enqueued_at: AT, wait: 5 } }),
    index('created_at', 'half', AT),
    index('expires_at', 'half', AT + 60),
    gemFlow('over', { 'Step|a': SUCCEEDED }),
    index('expires_at', 'over', AT + 60),
  );
  expect(notes).toEqual([{ id: 'half', message: expect.stringContaining('ttl counts from its end') }]);
  expect(await gush.expire()).toBe(1);
  const flow = await gush.run(await gush.find('half'));
  expect(Date.parse(flow.expiresAt!) - Date.parse(flow.finishedAt!)).toBe(60_000);
});

test('a delay that has not run out still holds', async () => {
  const now = Math.floor(Date.now() / 1000);
  const { gush } = await imported(gemFlow('late', { 'Step|a': { enqueued_at: now - 1800, wait: 7200 } }));
  const flow = await (await gush.find('late')).start();
  expect(await flow.job('Step')).toMatchObject({ state: 'waiting', reason: 'starts in 1.5h' });
});

test('jobs that were running run again, also beside a failure', async () => {
  const { gush, notes } = await imported(
    gemFlow('mixed', {
      'Step|a': { enqueued_at: AT, started_at: AT },
      'Step|b': { ...SUCCEEDED, started_at: AT + 9 },
      'Step|c': { ...FAILED, output_payload: 'half', outgoing: ['Step|d'] },
      'Step|d': { incoming: ['Step|c'] },
    }),
  );
  const flow = await gush.find('mixed');
  expect(flow.status).toBe('stopped');
  expect(Object.values(await statesOf(gush, 'mixed'))).toEqual(['enqueued', 'enqueued', 'failed', 'blocked']);
  expect((await flow.job('Step')).history).toMatchObject([{ outcome: 'interrupted' }]);
  expect(notes[0]!.message).toMatch(/^Step-3 did not succeed, so the output/);
  await gush.worker();
  expect(await (await flow.retry()).result()).toEqual({ Step: 'new', 'Step-2': 'new', 'Step-4': 'new' });
});

test('a flow that the gem started in its middle does not rerun what succeeded', async () => {
  const { gush, notes } = await imported(
    gemFlow('middle', {
      'Step|a': { outgoing: ['Step|b'] },
      'Step|b': { incoming: ['Step|a'], outgoing: ['Step|c'] },
      'Step|c': { ...SUCCEEDED, incoming: ['Step|b'], outgoing: ['Step|d'], output_payload: 'old' },
      'Step|d': { incoming: ['Step|c'] },
    }),
  );
  expect(notes).toHaveLength(2);
  const flow = await gush.run(await gush.find('middle'));
  expect((await flow.jobs()).map(({ state, output }) => output ?? state)).toEqual(['skipped', 'skipped', 'old', 'new']);
});

test('a flow without jobs is finished, as in the gem', async () => {
  const { gush } = await imported(gemFlow('empty', {}));
  expect((await gush.find('empty')).status).toBe('finished');
});
