import { expect, test } from 'vitest';
import { latch, onEachBackend } from '../support/backends.ts';
import { begin, Boom, byName, finish, Hang, job, Ok, Skip, states, until, workflow } from './helpers.ts';

/** A sub-workflow, in an expanded job, in a sub-workflow. */
function threeLevels(Leaf: ReturnType<typeof job>) {
  const Inner = workflow((w) => w.run(Leaf, { name: 'leaf' }));
  const Middle = workflow((w) => w.run(Inner, { name: 'inner' }));
  const Grow = job('Grow', (self) => self.expand(Middle));
  const Outer = workflow((w) => w.run(Grow));
  return workflow((w) => w.run(Ok, { params: { value: w.run(Outer, { name: 'outer' }) } }));
}

onEachBackend((backend) => {
  test('three levels finish on one slot, and the consumer gets the deepest output', async () => {
    expect((await finish(threeLevels(Ok), backend.gush(), 1)).output).toBe('outer/Grow/inner/leaf');
  });

  test('a failure travels up', async () => {
    const flow = await finish(threeLevels(Boom), backend.gush());
    expect(flow.error).toMatchObject({ job: 'outer/Grow/inner/leaf', message: 'outer/Grow/inner/leaf broke' });
    expect(flow.counts).toEqual({ total: 5, failed: 4, blocked: 1 });
  });

  test('a cancellation travels down', async () => {
    const [started, aborted] = [latch(), latch<Error>()];
    const Leaf = job('Leaf', ({ signal }) => {
      signal.addEventListener('abort', () => aborted.open(signal.reason));
      started.open();
      return aborted.opened.then(() => 'too late');
    });
    const flow = await begin(threeLevels(Leaf), backend.gush());
    await started.opened;
    await (await backend.gush().find(flow.id)).cancel();
    expect((await aborted.opened).name).toBe('CancelledError');
    expect((await flow.reload()).counts).toEqual({ total: 5, cancelled: 5 });
  });

  test('two blocks of 1,000 join through one hidden node', async () => {
    const Count = job('Count', (self) => self.payloads.length);
    const wide = (w: any, Class: unknown) => w.concurrent(() => Array.from({ length: 1000 }, () => w.run(Class)));
    const gush = backend.gush();
    const flow = await finish(
      workflow((w) => w.sequential(() => [wide(w, Skip), wide(w, Count)])),
      gush,
      50,
    );
    expect(flow.counts).toEqual({ total: 2000, skipped: 2000 });
    expect((flow as any).state.meta.scope.size).toBe(2001);
    expect((await flow.job('Count-1000')).parents).toHaveLength(1000);
  });
});

test('a hidden node passes outputs and failures through', async () => {
  const Count = job('Count', (self) => self.payloads.filter(({ state }) => state === 'succeeded').length);
  const flow = await finish(
    workflow((w) => {
      const first = w.concurrent(() => [Array.from({ length: 30 }, () => w.run(Ok)), w.run(Boom)]);
      w.concurrent(() => Array.from({ length: 30 }, () => w.run(Count)), { after: first, when: 'always' });
      w.run(Ok, { name: 'strict', after: first });
    }),
  );
  expect((flow as any).state.meta.scope.size).toBe(63);
  expect((await flow.job('Count-30')).output).toBe(30);
  expect(await flow.job('strict')).toMatchObject({ state: 'blocked', reason: 'blocked by Boom' });
});

test('blocks nest in any mix, and empty ones pass through', async () => {
  const flow = await finish(
    workflow((w) =>
      w.sequential(
        () => {
          w.concurrent(() => {});
          w.run(Ok, { name: 'a' });
          w.concurrent(() => {
            w.sequential(() => [w.run(Ok, { name: 'b' }), w.run(Ok, { name: 'c', queue: 'own' })]);
            w.sequential(() => {});
            w.map(Ok, { name: 'd', over: [] });
          });
          w.concurrent(() => w.sequential(() => {}));
          w.run(Ok, { name: 'e' });
          w.sequential(() => {});
        },
        { queue: 'block' },
      ),
    ),
  );
  expect(await byName(flow, 'parents')).toEqual({ a: [], b: ['a'], c: ['b'], d: ['a'], e: ['c', 'd'] });
  expect(await byName(flow, 'queue')).toMatchObject({ b: 'block', c: 'own' });
  expect(flow.output).toBe('e');
});

test('nesting stops at 32 levels, with an error that names the job', async () => {
  const Deep: any = workflow((w, left) => (left > 0 ? w.run(Deep, { name: 'd', args: [left - 1] } as any) : w.run(Ok)));
  const nest = (levels: number) => finish(workflow((w) => w.run(Deep, { name: 'd', args: [levels - 1] } as any)));
  expect((await nest(32)).status).toBe('finished');
  expect((await nest(33)).error).toMatchObject({ name: 'LimitError', job: Array(33).fill('d').join('/') });
});

test("run's queue is over a sub-workflow's own, which is over its parent's", async () => {
  const [Own, Plain] = [workflow((w) => w.run(Ok), { queue: 'own' }), workflow((w) => w.run(Ok))];
  const made = workflow(
    (w) => {
      w.run(Own, { name: 'a', queue: 'given' });
      w.run(Own, { name: 'b' });
      w.run(Plain, { name: 'c' });
      w.map(Own, { name: 'd', over: [1], queue: 'given' });
    },
    { queue: 'parent' },
  );
  const queues = await byName(await finish(made), 'queue');
  expect(queues).toMatchObject({ 'a/Ok': 'given', 'b/Ok': 'own', 'c/Ok': 'parent', 'd/0/Ok': 'given' });
});

test("a sub-workflow's timeout and failFast stop at its own edge", async () => {
  const Slow = workflow((w) => w.gate('never'), { timeout: '50ms' });
  const Patient = workflow((w) => w.gate('never'), { timeout: '1h' });
  const Strict = workflow((w) => [w.gate('never'), w.run(Boom)], { failFast: true });
  const flow = await begin(
    workflow((w) => {
      w.run(Slow, { name: 'slow' });
      w.run(Patient, { name: 'hurried', timeout: '50ms' });
      w.run(Strict, { name: 'strict' });
      w.run(Hang);
    }),
  );
  await until(flow, { slow: 'failed', hurried: 'failed', strict: 'failed' });
  expect(await states(flow)).toMatchObject({ 'slow/never': 'cancelled', 'strict/never': 'cancelled', Hang: 'running' });
  expect((await flow.job('slow')).error!.message).toBe('slow did not end within its timeout of 50ms.');
  await flow.cancel();
});
