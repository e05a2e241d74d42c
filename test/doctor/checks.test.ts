import { type Gush, Job, Workflow } from 'gush';
import { expect, onTestFinished, test, vi } from 'vitest';
import { examine } from '../../dist/doctor/index.js';
import { latch, memoryGush, onEachBackend } from '../support/backends.ts';

class Resize extends Job {
  perform() {}
}

class Review extends Workflow {
  configure() {
    this.run(Resize, { after: this.gate('Approval') });
  }
}

/** The server's own findings are the backends' to test. */
async function problemsOf(gush: Gush) {
  const own = ['connection', 'format', 'clock', 'queues', 'classes', 'flows'];
  const problems = (await examine(gush)).filter(({ check, level }) => own.includes(check) && level !== 'ok');
  for (const { cure } of problems) expect(cure).toMatch(/\w/);
  return problems.map(({ check, level, message }) => `${level} ${check}: ${message}`);
}

const storeOf = async (gush: Gush) => (await gush.runtime.connection.open()).store;

onEachBackend((backend) => {
  test('a flow at a gate, a delayed job and a stopped flow are no problem', async () => {
    const gush = backend.gush();
    await (await gush.enqueue(Resize, { queue: 'idle' })).stop();
    await gush.start(Review);
    await gush.enqueue(Resize, { wait: '1h' });
    await gush.worker({ queues: ['gush'] });
    expect(await problemsOf(gush)).toEqual([]);
    expect((await examine(gush)).map(({ check }) => check)).toContain('version');
  });

  test('names a queue that no worker serves, a paused one, and a class that no worker has', async () => {
    const gush = backend.gush();
    await gush.enqueue(Resize, { id: 'unserved', queue: 'images' });
    await gush.enqueue(Resize, { id: 'unknown', wait: '1h' });
    await gush.queue('mail').pause();
    await backend.gush().worker({ queues: ['gush'] });
    expect(await problemsOf(gush)).toEqual([
      'warning queues: No worker serves the queue images, needed by flow unserved.',
      'warning queues: The queue mail is paused.',
      'warning classes: No worker on the queue gush has the class Resize, needed by flow unknown.',
    ]);
  });

  test('a flow that has lost its lease is an error, and the cure works', async () => {
    const gush = backend.gush();
    const flow = await gush.enqueue(Resize, { id: 'lost' });
    const store = await storeOf(gush);
    await store.write([{ flow: 'lost', epoch: null, close: (await store.leasesOf(['lost'])).map(({ id }) => id) }]);
    await gush.worker();
    expect(await problemsOf(gush)).toEqual([expect.stringMatching(/^error flows: Nothing will move flow lost/)]);
    await (await flow.stop()).start();
    expect((await flow.wait()).status).toBe('finished');
    expect(await problemsOf(gush)).toEqual([]);
  });

  test('names a flow that a dead worker holds', async () => {
    const gush = backend.gush();
    await gush.enqueue(Resize, { id: 'held' });
    const store = await storeOf(gush);
    const [{ id, delivery }] = (await store.leasesOf(['held'])) as [any];
    await store.claim([{ id, delivery, holder: 'dead', token: 'token', checkAt: 0 }]);
    expect(await problemsOf(gush)).toContain('warning flows: A worker that is gone holds jobs of flow held.');
  });
});

function shiftClock(by: number) {
  const now = Date.now.bind(Date);
  const spy = vi.spyOn(Date, 'now').mockImplementation(() => now() + by);
  onTestFinished(() => spy.mockRestore());
}

onEachBackend(
  (backend) =>
    test.each([
      [120_000, 'ahead of'],
      [-120_000, 'behind'],
    ])('names a clock that is %d ms off', async (by, side) => {
      shiftClock(by);
      expect(await problemsOf(backend.gush())).toEqual([expect.stringContaining(`clock is 2m ${side} the store's`)]);
    }),
  ['redis'],
);

test('names a job that has run for over an hour', async () => {
  const [started, done] = [latch(), latch()];
  class Hang extends Job {
    perform() {
      started.open();
      return done.opened;
    }
  }
  const gush = memoryGush({ lockDuration: '2h' });
  await gush.enqueue(Hang, { id: 'slow' });
  await gush.worker();
  await started.opened;
  await expect.poll(async () => (await gush.workers())[0]!.running, { timeout: 30_000 }).toHaveLength(1);
  shiftClock(3_700_000);
  expect(await problemsOf(gush)).toEqual(['warning flows: A job has run for over an hour in flow slow.']);
  done.open();
});

test('looks at a bounded number of flows, the newest among them, and says so', async () => {
  const gush = memoryGush();
  await gush.enqueueMany(
    Resize,
    Array.from({ length: 1000 }, () => ({})),
  );
  await gush.enqueue(Resize, { id: 'newest', queue: 'rare' });
  const messages = (await examine(gush)).map(({ message }) => message);
  expect(messages).toContain('No worker serves the queue rare, needed by flow newest.');
  expect(messages.at(-1)).toContain('the 200 oldest and newest of 1,001 running flows');
});
