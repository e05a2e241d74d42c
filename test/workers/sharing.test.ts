import { expect, test } from 'vitest';
import { onEachBackend } from '../support/backends.ts';
import { fleetOn, LOCK, named, outcomesOf, until } from './fleet.ts';

onEachBackend((backend) => {
  test(
    'a join of 1,000 instant parents on several processes runs exactly once, every time',
    { timeout: 180_000 },
    async () => {
      const fleet = fleetOn(backend);
      // Each worker has a queue to itself and one in common, so that all of them count parents off the join.
      const queues = ['a', 'b', 'c', 'gush'];
      const settings = { concurrency: 20, lockDuration: '15s' };
      const workers = await Promise.all(
        ['a', 'b', 'c'].map((own) => fleet.worker({ ...settings, queues: [own, 'gush'] })),
      );
      const parents = Object.assign({}, ...queues.map((queue) => named(250, queue, { queue, before: 'join' })));
      for (let round = 0; round < 3; round++) {
        const flow = await fleet.start({ join: {}, ...parents });
        expect(await flow.result()).toMatchObject({ sum: 1001 });
        expect(flow.counts).toEqual({ total: 1001, succeeded: 1001 });
      }
      await Promise.all(workers.map((worker) => worker.call('close')));
      expect(fleet.runs('join')).toHaveLength(3);
      expect(fleet.runs()).toHaveLength(3003);
    },
  );

  test.each([
    ['as roots', {}],
    ['after a quick root of their class', { root: {} }],
  ])('eight jobs that block the CPU spread over four one-slot workers, %s', async (_, root) => {
    const fleet = fleetOn(backend);
    // With this lock, no job is taken from a blocked worker before the test's time is up.
    await Promise.all([1, 2, 3, 4].map(() => fleet.worker({ concurrency: 1, lockDuration: '10m' })));
    const after = Object.keys(root);
    const waves = ['first', 'second'];
    const jobs = waves.map((wave) => named(4, wave, { after, params: { blocksFor: wave } }));
    const flow = await fleet.start(Object.assign({}, root, ...jobs));
    for (const wave of waves) {
      const runs = () => fleet.runs().filter(({ job }) => job.startsWith(wave));
      // No job ends until all four of its wave are running.
      await until(() => runs().length === 4);
      expect(new Set(runs().map(({ pid }) => pid)).size).toBe(4);
      fleet.release(wave);
    }
    expect((await flow.wait()).status).toBe('finished');
  });

  test('jobs kept behind one that blocks the event loop against all expectation go to an idle worker', async () => {
    const fleet = fleetOn(backend);
    const busy = await fleet.worker({ concurrency: 1 });
    await (await fleet.start(named(100, 'quick'))).result();
    const flow = await fleet.start({ blocker: { params: { blocksFor: 'go' } }, ...named(5, 'kept') });
    await fleet.runnerOf('blocker');
    await fleet.worker();
    await until(async () => (await flow.reload()).counts.succeeded === 5);
    fleet.release('go');
    await flow.result();
    expect(await flow.job('blocker')).toMatchObject({ output: { pid: busy.pid }, history: [{}] });
    expect(fleet.runs()).toHaveLength(106);
  });

  test("a process that stays blocked long past a job's timeout loses the job and its locks", async () => {
    const fleet = fleetOn(backend);
    const stuck = await fleet.worker();
    await stuck.call('holdLock', 'report');
    const flow = await fleet.start({ blocker: { timeout: '1s', params: { blocksFor: 'go' } } });
    await fleet.runnerOf('blocker');
    expect(await fleet.gush.lock('report', { timeout: '45s' }, () => 'mine')).toBe('mine');
    await fleet.worker({ concurrency: 1 });
    await fleet.runnerOf('blocker', 2);
    fleet.release('go');
    await flow.wait();
    expect((await outcomesOf(flow, 'blocker'))[0]).toBe('lost');
  });

  test('a job that blocks the event loop for several lock durations runs once', async () => {
    const fleet = fleetOn(backend);
    await Promise.all([fleet.worker(), fleet.worker()]);
    const flow = await fleet.start({ slow: { params: { blocksMs: 3 * LOCK } }, next: { after: 'slow' } });
    expect(await flow.result()).toMatchObject({ sum: 2 });
    expect(await outcomesOf(flow, 'slow')).toEqual(['succeeded']);
    expect(fleet.runs('slow')).toHaveLength(1);
  });

  test('a worker that lacks a class leaves its jobs, at no cost, for one that has it', async () => {
    const fleet = fleetOn(backend);
    const old = await fleet.worker({ isOld: true });
    const limit = { key: 'k', concurrency: 1 };
    const flow = await fleet.start({
      root: {},
      novel: { after: 'root', isNovel: true, limit },
      items: { after: 'root', isNovel: true, over: [1, 2] },
      known: { after: 'root', limit },
    });
    await until(() => old.stderr.includes('lacks the class Novelty') && fleet.runs('known').length > 0);
    const current = await fleet.worker();
    expect((await flow.wait()).status).toBe('finished');
    for (const name of ['novel', 'items/0', 'items/1']) {
      expect(await flow.job(name)).toMatchObject({ attempts: 1, output: { pid: current.pid }, history: [{}] });
    }
  });
});

// The processes that share a SQLite file share a machine, and so a clock.
onEachBackend(
  (backend) => {
    test.each([120_000, -120_000])('a clock that is off by %i ms makes no delay early or late', async (skew) => {
      const fleet = fleetOn(backend);
      await fleet.worker({ skew, queues: ['gush'] });
      await fleet.worker({ skew: -skew, queues: ['other'] });
      const jobs = {
        first: { wait: '100ms' },
        second: { after: 'first', wait: '1500ms', queue: 'other' },
        // Long enough for the other worker to find it lost, if it judged by its own clock.
        third: { after: 'second', params: { blocksMs: LOCK }, timeout: '1m', startWithin: '1m' },
      };
      const id = await fleet.spawn({ skew }).call('start', fleet.optionsFor(jobs));
      const flow = await fleet.gush.find(id);
      expect(await flow.result({ timeout: '50s' })).toMatchObject({ sum: 3 });
      // A process knows the store's time to within a round trip.
      expect(fleet.runs('second')[0]!.at - fleet.runs('first')[0]!.at).toBeGreaterThan(1400);
      expect(await outcomesOf(flow, 'third')).toEqual(['succeeded']);
      const times = [flow.createdAt, ...(await flow.jobs()).map((job) => job.startedAt), flow.finishedAt];
      for (const time of times) expect(Math.abs(Date.parse(time!) - Date.now())).toBeLessThan(60_000);
    });
  },
  ['redis', 'postgres'],
);
