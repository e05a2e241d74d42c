import { expect, test } from 'vitest';
import { onEachBackend } from '../support/backends.ts';
import { wipeQueues } from '../support/raw.ts';
import { fleetOn, named, outcomesOf, until } from './fleet.ts';

const held = { params: { waitsFor: 'go' } };
const limit = { key: 'k', concurrency: 1 };

onEachBackend((backend) => {
  test('after kill -9 another worker finishes the flow, at no cost in retries', async () => {
    const fleet = fleetOn(backend);
    await Promise.all([fleet.worker(), fleet.worker()]);
    const flow = await fleet.start({ a: {}, b: { after: 'a', ...held }, c: { after: ['a', 'b'] } });
    await (await fleet.runnerOf('b')).kill();
    fleet.release('go');
    expect(await flow.result()).toMatchObject({ sum: 4 });
    expect(await outcomesOf(flow, 'b')).toEqual(['lost', 'succeeded']);
    const attempts = ['a', 'b', 'c'].map((job) => fleet.runs(job).map(({ attempt }) => attempt));
    expect(attempts).toEqual([[1], [1, 1], [1]]);
  });

  test('the late result of a worker frozen past its lock is rejected, and children start once', async () => {
    const fleet = fleetOn(backend);
    await Promise.all([fleet.worker(), fleet.worker()]);
    const flow = await fleet.start({
      slow: { params: { blocksFor: 'go' } },
      child: { after: 'slow', params: { waitsFor: 'end' } },
    });
    const frozen = await fleet.runnerOf('slow');
    await fleet.freeze(frozen);
    fleet.release('go');
    const other = await fleet.runnerOf('child');
    frozen.signal('SIGCONT');
    await frozen.call('close');
    fleet.release('end');
    expect(await flow.result()).toEqual({ sum: 2, pid: other.pid });
    expect((await flow.job('slow')).output).toEqual({ sum: 1, pid: other.pid });
    expect(fleet.heard('revoked')).toMatchObject([{ pid: frozen.pid }]);
    expect(fleet.runs('child')).toHaveLength(1);
  });

  test('a worker that wakes to find its job taken aborts it', async () => {
    const fleet = fleetOn(backend);
    await Promise.all([fleet.worker(), fleet.worker()]);
    await fleet.start({ long: held });
    const frozen = await fleet.runnerOf('long');
    await fleet.freeze(frozen);
    await fleet.runnerOf('long', 2);
    frozen.signal('SIGCONT');
    expect(await until(() => fleet.heard('aborted')[0])).toMatchObject({ pid: frozen.pid, reason: 'CancelledError' });
  });

  test('a poison job fails as WorkerLost after three kills, and its neighbours finish', async () => {
    const fleet = fleetOn(backend);
    await Promise.all([1, 2, 3, 4].map(() => fleet.worker({ concurrency: 10 })));
    const flow = await fleet.start({ ...named(3, 'neighbour', held), poison: { retries: 5, params: { kills: true } } });
    await (
      await fleet.runnerOf('poison', 2)
    ).ended;
    fleet.release('go');
    expect(await flow.wait()).toMatchObject({ status: 'failed', error: { name: 'WorkerLost', job: 'poison' } });
    expect(flow.counts).toEqual({ total: 4, succeeded: 3, failed: 1 });
    expect(fleet.runs('poison')).toHaveLength(3);
    expect(await outcomesOf(flow, 'neighbour0')).toEqual(['lost', 'lost', 'succeeded']);
    expect(fleet.runs().filter(({ attempt }) => attempt > 1)).toEqual([]);
  });

  test('a job that must run alone leaves a busy worker for an idle one', async () => {
    const fleet = fleetOn(backend);
    const flow = await fleet.start({ unlucky: { params: { waitsFor: 'luck' } } });
    for (const nth of [1, 2]) {
      await fleet.worker();
      await (await fleet.runnerOf('unlucky', nth)).kill();
    }
    await fleet.gush.queue().pause();
    await fleet.start({ endless: { queue: 'other', ...held } });
    await fleet.worker();
    await fleet.runnerOf('endless');
    await fleet.gush.queue().resume();
    await until(async () => (await flow.job('unlucky')).state === 'enqueued');
    const idle = await fleet.worker();
    fleet.release('luck');
    expect(await flow.result()).toMatchObject({ pid: idle.pid });
  });

  test('a killed holder of a limit leaks nothing', async () => {
    const fleet = fleetOn(backend);
    await Promise.all([fleet.worker(), fleet.worker()]);
    const first = await fleet.start({ holder: { limit, ...held } });
    const holder = await fleet.runnerOf('holder');
    const second = await fleet.start(named(3, 'waiter', { limit }));
    await holder.kill();
    fleet.release('go');
    await Promise.all([first.result(), second.result()]);
    expect(await (await fleet.start({ later: { limit } })).result()).toMatchObject({ sum: 1 });
  });

  test('nor does one whose flow is then removed, on a queue that no worker serves any more', async () => {
    const fleet = fleetOn(backend);
    await Promise.all([fleet.worker({ queues: ['rare'] }), fleet.worker({ queues: ['gush'] })]);
    const doomed = await fleet.start({ holder: { limit, queue: 'rare', ...held } });
    await (await fleet.runnerOf('holder')).kill();
    await doomed.destroy({ force: true });
    expect(await (await fleet.start({ later: { limit } })).result()).toMatchObject({ sum: 1 });
  });

  test.each(['before a sub-graph is added', 'after a sub-graph is added'])(
    'a worker killed %s leaves one child for each item',
    async (trap) => {
      const fleet = fleetOn(backend);
      const doomed = await fleet.worker({ trap });
      // More items than one write makes ready.
      const over = Array.from({ length: 1200 }, (_, at) => at);
      const flow = await fleet.start({ items: { over }, total: { after: 'items' } });
      expect(await doomed.ended).toBe('SIGKILL');
      await fleet.worker({ concurrency: 50 });
      expect(await flow.result()).toMatchObject({ sum: 1201 });
      expect(flow.counts).toEqual({ total: 1202, succeeded: 1202 });
      expect((await flow.jobs()).map(({ name }) => name)).toEqual([
        'items',
        ...over.map((at) => `items/${at}`),
        'total',
      ]);
    },
  );

  test('a flow goes on if its client, and then its worker, dies between a write and its queue add', async () => {
    const fleet = fleetOn(backend);
    const trap = 'between a write and its queue add';
    const options = { id: 'orphan', ...fleet.optionsFor({ a: {}, b: { after: 'a', queue: 'other' } }) };
    await expect(fleet.spawn({ trap }).call('start', options)).rejects.toMatchObject({ code: 'GONE' });
    await fleet
      .spawn({ trap })
      .call('work', { queues: ['gush'] })
      .catch(() => {});
    await until(() => fleet.heard('trapped').length === 2);
    await fleet.worker();
    expect(await (await fleet.gush.find('orphan')).result()).toMatchObject({ sum: 2 });
  });

  test('a flow goes on if an operator dies while holding it', async () => {
    const fleet = fleetOn(backend);
    await fleet.worker();
    const flow = await fleet.start({ a: held, b: { after: 'a' } });
    await fleet.runnerOf('a');
    const operator = fleet.spawn({ trap: 'while holding a flow' });
    await expect(operator.call('cancel', flow.id)).rejects.toMatchObject({ code: 'GONE' });
    fleet.release('go');
    expect(await flow.result()).toMatchObject({ sum: 2 });
    expect(fleet.runs()).toHaveLength(2);
  });

  test.each(['another run', 'a worker'])('after a run crashes, %s finishes its flow', async (heir) => {
    const fleet = fleetOn(backend);
    const flow = await fleet.create({ a: {}, b: { after: 'a', ...held }, c: { after: 'b', wait: '10ms' } });
    // A run on the same machine need not wait for the lock to run out.
    const lockDuration = heir === 'a worker' ? '1500ms' : '10m';
    fleet
      .spawn({ lockDuration })
      .call('run', flow.id)
      .catch(() => {});
    await (await fleet.runnerOf('b')).kill();
    fleet.release('go');
    if (heir === 'a worker') await fleet.worker();
    else expect(await fleet.spawn({ lockDuration }).call('run', flow.id)).toBe('finished');
    expect(await flow.result()).toMatchObject({ sum: 3 });
    expect(fleet.runs('a')).toHaveLength(1);
  });
});

onEachBackend(
  (backend) => {
    test('flows finish after their BullMQ queues are wiped', async () => {
      const fleet = fleetOn(backend);
      await fleet.worker({ concurrency: 1 });
      const running = await fleet.start({ ...named(5, 'job', held), last: { after: 'job4', queue: 'other' } });
      await fleet.runnerOf('job0');
      const queued = await fleet.start({ only: {} });
      await wipeQueues(backend);
      fleet.release('go');
      await Promise.all([running.result(), queued.result()]);
      await until(() => fleet.runs().length >= 7);
      expect(fleet.runs()).toHaveLength(7);
    });
  },
  ['redis', 'postgres'],
);
