import { expect, test } from 'vitest';
import { latch, onEachBackend } from '../support/backends.ts';
import { begin, Boom, finish, Hang, job, Ok, Once, states, until, WAIT, workflow } from './helpers.ts';

function undoLog() {
  const undone: string[] = [];
  const compensate = job('Undo', async (self) => {
    await new Promise(setImmediate);
    undone.push(self.payloads[0]!.id);
    return [self.params.value ?? null, self.payloads[0]!.output];
  });
  return { undone, compensate };
}

onEachBackend((backend) => {
  test("descendants are undone before ancestors, with the original's params and output", async () => {
    const { undone, compensate } = undoLog();
    const made = workflow((w) => {
      const top = w.run(Ok, { name: 'top', params: { value: 7 }, compensate });
      const sides = ['left', 'right'].map((name) => w.run(Ok, { name, after: top, compensate }));
      const bottom = w.run(Ok, { name: 'bottom', after: w.run(Ok, { after: sides }), compensate });
      w.run(Ok, { name: 'unrun', after: w.run(Boom, { after: bottom, compensate }), compensate });
    });
    const flow = await finish(made, backend.gush());
    expect(flow).toMatchObject({ status: 'compensated', error: { job: 'Boom' } });
    expect([undone[0], undone.slice(1, 3).sort(), undone.slice(3)]).toEqual(['bottom', ['left', 'right'], ['top']]);
    expect((await flow.job('top:undo')).output).toEqual([7, 7]);
    await expect(flow.retry()).rejects.toThrow('is compensated');
  });

  test('a failed undo blocks its ancestors, and retry resumes the undoing', async () => {
    const { undone, compensate } = undoLog();
    const made = workflow((w) =>
      w.sequential(() => {
        w.run(Ok, { name: 'a', compensate });
        w.run(Ok, { name: 'b', compensate: Once });
        w.run(Ok, { name: 'c', compensate });
        w.run(Boom);
      }),
    );
    const flow = await finish(made, backend.gush());
    expect(flow).toMatchObject({ status: 'failed', error: { job: 'b:undo' } });
    expect(await flow.job('a:undo')).toMatchObject({ state: 'blocked', reason: 'blocked by b:undo' });
    await expect(flow.retry({ from: 'a' })).rejects.toThrow('a plain retry resumes the undoing');
    expect((await flow.retry()).status).toBe('compensating');
    expect(await flow.wait(WAIT)).toMatchObject({ status: 'compensated', error: { job: 'Boom' } });
    expect([undone, (await flow.job('Boom')).attempts]).toEqual([['c', 'a'], 1]);
  });

  test.for(['at once', 'afterwards'])('a cancelled flow is compensated %s', async (when) => {
    const { undone, compensate } = undoLog();
    const made = workflow((w) => {
      const hang = w.run(Hang, { after: w.run(Ok, { compensate }), compensate });
      w.run(Ok, { name: 'tidy', after: hang, when: 'always' });
    });
    const flow = await begin(made, backend.gush());
    await until(flow, { Hang: 'running' });
    if (when === 'afterwards') await flow.cancel();
    await flow.cancel({ compensate: true });
    expect([(await flow.wait(WAIT)).status, undone]).toEqual(['compensated', ['Ok']]);
    expect(await states(flow)).toMatchObject({ Hang: 'cancelled', tidy: 'cancelled' });
  });
});

test('evenIfFailed undoes a job that failed, but not one that never ran', async () => {
  const { undone, compensate: Undo } = undoLog();
  const compensate = { job: Undo, evenIfFailed: true };
  await finish(workflow((w) => w.run(Ok, { after: w.run(Boom, { compensate }), compensate })));
  expect(undone).toEqual(['Boom']);
});

test('running work settles and is undone, a sub-workflow included, and nothing new starts', async () => {
  const { undone, compensate } = undoLog();
  const [started, release] = [latch(), latch()];
  const Slow = job('Slow', () => (started.open(), release.opened));
  const Late = job('Late', () => started.opened.then(() => Promise.reject(new Error('late'))));
  const Child = workflow((w) => w.run(Slow, { compensate }));
  const flow = await begin(
    workflow((w) => {
      w.run(Ok, { name: 'next', after: w.run(Child, { name: 'child', compensate }) });
      w.run(Ok, { name: 'blocked', after: w.run(Late) });
    }),
  );
  await until(flow, { blocked: 'blocked' });
  release.open();
  expect([(await flow.wait(WAIT)).status, undone]).toEqual(['compensated', ['child/Slow', 'child']]);
  expect((await flow.job('next')).state).toBe('cancelled');
});

test('undos reach into maps and sub-workflows', async () => {
  const { undone, compensate } = undoLog();
  const Child = workflow((w) => w.sequential(() => [w.run(Ok), w.run(Ok)], { compensate }));
  const flow = await finish(
    workflow((w) =>
      w.sequential(() => {
        w.map(Ok, { name: 'each', over: [1, 2], params: { value: 'shared' }, compensate });
        w.run(Child, { name: 'child' });
        w.run(Boom);
      }),
    ),
  );
  expect([undone.slice(0, 2), undone.slice(2).sort()]).toEqual([
    ['child/Ok-2', 'child/Ok'],
    ['each/0', 'each/1'],
  ]);
  expect((await flow.job('each/1:undo')).output).toEqual(['shared', 'shared']);
});

test('optional and tolerated failures undo nothing', async () => {
  const { undone, compensate } = undoLog();
  const flow = await finish(
    workflow((w) => [
      w.run(Ok, { compensate }),
      w.run(Boom, { optional: true }),
      w.map(Boom, { over: [1], tolerate: 1 }),
    ]),
  );
  expect([flow.status, undone]).toEqual(['finished', []]);
});

test('a long stretch with nothing to undo adds no chain of joins', async () => {
  const { undone, compensate } = undoLog();
  const flow = await finish(
    workflow((w) =>
      w.sequential(() => {
        w.run(Ok, { name: 'first', compensate });
        for (let rung = 0; rung < 50; rung++) w.concurrent(() => [w.run(Ok), w.run(Ok)]);
        w.concurrent(() => [w.run(Ok), w.run(Ok)], { compensate });
        w.run(Boom);
      }),
    ),
  );
  expect([undone.at(-1), (flow as any).state.meta.undoing.size]).toEqual(['first', 4]);
});

test('resolving a job that holds up the undoing starts no new work', async () => {
  const { undone, compensate } = undoLog();
  const started = latch();
  const Stuck = job('Stuck', (self) => (started.open(), Hang.prototype.perform.call(self)));
  const Late = job('Late', () => started.opened.then(() => Promise.reject(new Error('late'))));
  const flow = await begin(
    workflow((w) => {
      w.run(Ok, { name: 'next', after: w.run(Stuck, { compensate }) });
      w.run(Ok, { name: 'blocked', after: w.run(Late) });
      w.gate('go');
    }),
  );
  await until(flow, { blocked: 'blocked' });
  await flow.resolve('Stuck', { output: 1 });
  expect([(await flow.wait(WAIT)).status, undone]).toEqual(['compensated', ['Stuck']]);
  expect(await states(flow)).toMatchObject({ next: 'cancelled', go: 'cancelled' });
});

test('cancel with compensate takes up an undoing that was cancelled', async () => {
  const Undo = job('Undo', (self) => (self.attempt === 1 ? Hang.prototype.perform.call(self) : null));
  const flow = await begin(workflow((w) => w.run(Boom, { after: w.run(Ok, { compensate: Undo }) })));
  await until(flow, { 'Ok:undo': 'running' });
  await (await flow.cancel()).cancel({ compensate: true });
  expect((await flow.wait(WAIT)).status).toBe('compensated');
});

test('a sub-workflow that is reached only after a failure is undone too', async () => {
  const undone: unknown[] = [];
  const Undo = job('UndoLate', ({ payloads }) => void undone.push(payloads[0]!.output));
  const Child = workflow((w) => w.run(Ok, { name: 'book', compensate: Undo }), { storedAs: 'Child' });
  const flow = await begin(workflow((w) => [w.run(Boom), w.run(Child, { after: w.gate('later') })]));
  await until(flow, { Boom: 'failed' });
  await flow.approve('later');
  expect([(await flow.wait()).status, undone]).toEqual(['compensated', ['Child/book']]);
});
