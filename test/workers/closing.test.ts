import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { onEachBackend } from '../support/backends.ts';
import { startProxy } from '../support/proxy.ts';
import { fleetOn, LOCK, named, outcomesOf, until } from './fleet.ts';

const GRACE = 3000;
/** What a loaded machine may add. A close that waited for a job or a server would never end at all. */
const LEEWAY = 3000;
const closing = { shutdownGrace: `${GRACE}ms` };
const held = { params: { waitsFor: 'go' } };

onEachBackend((backend) => {
  test('a closing worker lets its jobs end, and starts no more', async () => {
    const fleet = fleetOn(backend);
    const worker = await fleet.worker({ concurrency: 1, shutdownGrace: '1m' });
    const flow = await fleet.start({ ...named(3, 'job', held), next: { after: 'job0' } });
    await fleet.runnerOf('job0');
    const closed = worker.call('close');
    // Calls are taken in order, so the close has begun once this one is answered.
    await worker.call('ping');
    fleet.release('go');
    await closed;
    expect(await worker.ended).toBe(0);
    expect((await flow.reload()).counts).toEqual({ total: 4, succeeded: 1, enqueued: 3 });
    expect(await fleet.gush.workers()).toEqual([]);
  });

  test('jobs that outlast the grace are handed back at no cost, even one that never returns', async () => {
    const fleet = fleetOn(backend);
    // With this lock, only a job that was handed back can run again before the test's time is up.
    const worker = await fleet.worker({ ...closing, lockDuration: '10m' });
    const flow = await fleet.start({ polite: held, deaf: { params: { waitsFor: 'go', hangs: true } } });
    await until(() => fleet.runs().length === 2);
    expect(await worker.call('close')).toBeLessThan(GRACE + LEEWAY);
    expect(await worker.ended).toBe(0);
    expect(fleet.heard('aborted').map(({ reason }) => reason)).toEqual(['ShutdownError', 'ShutdownError']);
    fleet.release('go');
    await fleet.worker();
    await flow.result();
    for (const job of ['polite', 'deaf']) expect(await outcomesOf(flow, job)).toEqual(['interrupted', 'succeeded']);
    expect(fleet.runs().map(({ attempt }) => attempt)).toEqual([1, 1, 1, 1]);
  });
});

onEachBackend(
  (backend) => {
    async function proxy() {
      const started = await startProxy(backend.url);
      onTestFinished(() => started.stop());
      return started;
    }

    test.each(['down', 'silent'])('a worker closes within its grace when the server is %s', async (how) => {
      const fleet = fleetOn(backend);
      const link = await proxy();
      const worker = await fleet.worker({ ...closing, url: link.url });
      const flow = await fleet.start({ job: held });
      await fleet.runnerOf('job');
      if (how === 'down') link.stop();
      else link.setStalled(true);
      fleet.release('go');
      expect(await worker.call('close')).toBeLessThan(GRACE + LEEWAY);
      expect(await worker.ended).toBe(0);
      await fleet.worker();
      await flow.result();
      expect((await flow.job('job')).attempts).toBe(1);
    });

    test('an outage longer than the lock costs no job, and a result waits it out', async () => {
      const fleet = fleetOn(backend);
      const links = [await proxy(), await proxy()];
      await fleet.worker({ url: links[0]!.url, queues: ['gush'], lockDuration: `${2 * LOCK}ms` });
      await fleet.worker({ url: links[1]!.url, queues: ['other'], lockDuration: `${2 * LOCK}ms` });
      const flow = await fleet.start({ ends: held, lasts: { params: { waitsFor: 'end' } }, next: { after: 'ends' } });
      await until(() => fleet.runs().length === 2);
      for (const link of links) link.setStalled(true);
      fleet.release('go');
      await until(async () => (await fleet.gush.workers()).length === 0);
      // The idle worker is back first, and finds the other's presence gone.
      links[1]!.setStalled(false);
      await sleep(LOCK / 5);
      links[0]!.setStalled(false);
      await fleet.runnerOf('next');
      fleet.release('end');
      await flow.result();
      expect(fleet.runs()).toHaveLength(3);
    });
  },
  ['redis', 'postgres'],
);
