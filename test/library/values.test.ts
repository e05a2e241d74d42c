import { describe, expect, test } from 'vitest';
import { memoryGush, onEachBackend } from '../support/backends.ts';
import { Echo, jobOf, ran, ranJob, refused, Simple, working, workflowOf } from './helpers.ts';

const AWKWARD = JSON.parse(
  String.raw`{"z":[],"a":{},"null":null,"big":9007199254740991,"tiny":5e-324,"third":0.30000000000000004,
    "nul":"\u0000","lone":"\ud800","text":"é😀\n\"'\\","":[[],{},null],"__proto__":{"x":1},"\u0000":false}`,
);

onEachBackend((backend) => {
  test('every JSON value comes back exactly, wherever it is stored', async () => {
    const Pass = jobOf('Pass', (job) => {
      job.setProperties({ value: job.params.value });
      job.log(job.params.value.nul + job.params.value.lone);
      return [job.params.value, job.params.global, job.outputOf(Echo).value];
    });
    const Exact = workflowOf((flow, value) =>
      flow.run(Pass, { params: { value }, after: flow.run(Echo, { params: { value } }) }),
    );
    const gush = await working(backend.gush());
    const { id } = await (await gush.start(Exact, { args: [AWKWARD], globals: { global: AWKWARD } })).wait();
    const flow = await backend.gush().find<unknown[]>(id);
    const job = await flow.job('Pass');
    const copies = [...flow.output!, flow.args[0], flow.globals.global, job.params.value, job.properties.value];
    expect(copies.map((copy) => JSON.stringify(copy))).toEqual(Array(7).fill(JSON.stringify(AWKWARD)));
    expect((await flow.logs())[0]!.text).toBe('\u0000\ud800');
  });

  test('ids, names, queues and keys may hold any text', async () => {
    const text = `1:{a}*'"%\\ é\n`;
    const Odd = workflowOf(
      (flow) => flow.run(Echo, { name: text, queue: text, limit: { key: text, concurrency: 1 } }),
      text,
    );
    const gush = await working(backend.gush());
    const flow = await (await gush.start(Odd, { id: text, unique: text })).wait();
    expect(await flow.job(text)).toMatchObject({ flowId: text, queue: text, state: 'succeeded' });
    expect(await gush.count({ name: text })).toBe(1);
  });

  test('a stored error keeps its name, code and cause', async () => {
    const Fail = jobOf('Fail', () => {
      throw Object.assign(new RangeError('out\u0000er', { cause: new TypeError('inner') }), { code: 'E_RANGE' });
    });
    const { error } = await ranJob(backend.gush(), Fail);
    expect(error).toMatchObject({
      name: 'RangeError',
      message: 'out\u0000er',
      code: 'E_RANGE',
      cause: { name: 'TypeError' },
    });
    expect(error!.stack).toContain('values.test.ts');
  });
});

test('toJSON is honoured and undefined properties are dropped', async () => {
  const flow = await ran(memoryGush(), Simple, {
    args: [{ at: new Date(0), gone: undefined, own: { toJSON: () => 1 } }],
  });
  expect(flow.output).toStrictEqual({ value: { at: '1970-01-01T00:00:00.000Z', own: 1 } });
});

const cycle: any = {};
cycle.self = cycle;

describe.each([
  [new Map(), ' is a Map'],
  [new Set(), ' is a Set'],
  [1n, ' is a BigInt'],
  [NaN, ' is NaN'],
  [-Infinity, ' is -Infinity'],
  [() => {}, ' is a function'],
  [Symbol('s'), ' is a symbol'],
  [new Date(NaN), ' is an invalid Date'],
  [Promise.resolve(), ' is a Promise'],
  [undefined, ' is undefined'],
  [cycle, '.self is a circular reference'],
])('%o', (bad, complaint) => {
  const value = { list: [0, bad] };

  test('is refused with its path in params, args and globals', async () => {
    const gush = memoryGush();
    await refused(gush.enqueue(Echo, { params: value }), 'SerializationError', `params.list[1]${complaint}`);
    await refused(gush.start(Simple, { args: [value] }), 'SerializationError', `args[0].list[1]${complaint}`);
    await refused(gush.start(Simple, { globals: value }), 'SerializationError', `globals.list[1]${complaint}`);
    expect(await gush.count()).toBe(0);
  });

  test('in an output fails the job with no retry', async () => {
    expect(
      await ranJob(
        memoryGush(),
        jobOf('Bad', () => value),
        { retries: 3 },
      ),
    ).toMatchObject({
      state: 'failed',
      attempts: 1,
      error: { name: 'SerializationError', message: expect.stringContaining(`list[1]${complaint}`) },
    });
  });
});

test('an object that appears twice is no cycle', async () => {
  const shared = { a: 1 };
  expect(
    (
      await ranJob(
        memoryGush(),
        jobOf('Twice', () => [shared, shared]),
      )
    ).output,
  ).toEqual([shared, shared]);
});

describe('maxPayload', () => {
  const Text = jobOf('Text', (job) => 'é'.repeat(job.params.length));

  test('counts the bytes of each value', async () => {
    const gush = memoryGush({ maxPayload: 102 });
    expect((await ranJob(gush, Text, { params: { length: 50 } })).state).toBe('succeeded');
    expect(await ranJob(gush, Text, { params: { length: 51 }, retries: 1 })).toMatchObject({
      attempts: 1,
      error: { name: 'LimitError' },
    });
    await refused(gush.enqueue(Echo, { params: { text: 'x'.repeat(200) } }), 'LimitError', 'maxPayload (102 bytes)');
  });

  test('does not fail a flow whose outputs exceed it only together', async () => {
    const Both = workflowOf((flow) => [flow.run(Text), flow.run(Text)]);
    const flow = await ran(memoryGush({ maxPayload: 102 }), Both, { globals: { length: 40 } });
    expect(await flow.result()).toEqual({ Text: 'é'.repeat(40), 'Text-2': 'é'.repeat(40) });
    expect(flow.toJSON()).toMatchObject({ output: null, outputOmitted: true });
  });

  test('counts keys before the value is written out', async () => {
    const rows = Array(5000).fill({ ['k'.repeat(1_000_000)]: 1 });
    await refused(memoryGush().enqueue(Echo, { params: { rows } }), 'LimitError', 'maxPayload');
  });
});

test.each([
  ['a text', 'plain', 'plain'],
  ['null', null, 'null'],
  ['an object', { status: 500 }, '{ status: 500 }'],
  ['an object that cannot be read', Object.defineProperty({}, 'message', { get: () => JSON.parse('') }), '{}'],
])('throwing %s fails the job', async (_, thrown, message) => {
  const job = await ranJob(
    memoryGush(),
    jobOf('Throw', () => Promise.reject(thrown)),
  );
  expect(job.error).toEqual({ name: 'Error', message });
});

test('an AggregateError with no message tells of its parts', async () => {
  const Connect = jobOf('Connect', () => Promise.reject(new AggregateError([new Error('a'), new Error('b')])));
  expect((await ranJob(memoryGush(), Connect)).error!.message).toBe('Error: a; Error: b');
});

test('undefined may stand for optional arguments at the end', async () => {
  expect((await memoryGush().create(Simple, { args: [1, undefined] })).args).toEqual([1]);
  await refused(memoryGush().create(Simple, { args: [undefined, 1] }), 'SerializationError', 'args[0] is undefined');
});

test('too many arguments or items are refused at creation', async () => {
  const gush = memoryGush({ maxJobs: 3 });
  const Count = workflowOf((flow, ...args) => flow.run(Echo, { params: { count: args.length } }));
  expect((await ran(gush, Count, { args: Array(50_000).fill(0) })).output).toEqual({ count: 50_000 });
  await refused(gush.create(Count, { args: Array(50_001).fill(0) }), 'LimitError', 'at most 50000 arguments');
  await refused(gush.create(workflowOf((flow) => flow.map(Echo, { over: [1, 2, 3, 4] }))), 'LimitError', 'maxJobs');
});
