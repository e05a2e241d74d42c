import { Job } from 'gush';
import { expect, test } from 'vitest';
import { Sheet } from '../../dist/engine/activity/ledger.js';
import { memoryGush, onEachBackend } from '../support/backends.ts';
import { Announce, Fan, Index, PATIENTLY, siteOf } from './site.ts';

onEachBackend((backend) => {
  test('sums the attempts of several workers, and keeps them when those have gone', async () => {
    const site = await siteOf(backend.gush());
    const workers = [backend.gush(), backend.gush(), backend.gush()];
    await Promise.all(
      workers.map(async (gush) => {
        await gush.run(await gush.create(Fan, { args: [20] }));
        await gush.close();
      }),
    );
    const { points, classes } = await site.get('/api/activity');
    expect([points.length, points.reduce((sum: number, point: any) => sum + point.succeeded, 0)]).toEqual([60, 60]);
    expect(classes).toMatchObject([{ class: 'Announce', queue: 'gush', attempts: 60, succeeded: 60, failed: 0 }]);
    expect((await site.get('/api/activity?range=30d')).classes).toEqual(classes);
    const metrics = await site.get('/metrics');
    expect(metrics).toContain('gush_job_attempts_total{queue="gush",class="Announce",outcome="succeeded"} 60\n');
    expect(metrics).toContain('gush_job_duration_seconds_bucket{queue="gush",class="Announce",le="+Inf"} 60\n');
    expect(metrics).toContain('gush_flows{status="finished"} 3\n');
  });
});

onEachBackend(
  (backend) => {
    test('stores the sums of a worker that keeps running, with retries apart from failures', async () => {
      const site = await siteOf(backend.gush());
      const gush = backend.gush().register(Index);
      await gush.worker();
      await gush.enqueue(Index, { params: { title: 'Emma' }, retries: 1, backoff: '1ms' });
      await gush.enqueue(Index, { params: { title: 'Emma' } });
      await expect
        .poll(async () => (await site.get('/api/activity')).classes, PATIENTLY)
        .toMatchObject([{ attempts: 3, succeeded: 1, retried: 1, failed: 1 }]);
    });
  },
  ['sqlite'],
);

test('counts a batch once if the answer to its write is lost', async () => {
  const gush = memoryGush();
  const site = await siteOf(gush);
  const { store } = await (gush as any).runtime.connection.open();
  const put = store.putEntry.bind(store);
  let losses = 0;
  store.putEntry = async (change: { kind: string }) => {
    const answer = await put(change);
    if (change.kind === 'activity' && losses++ < 4) throw new Error('The answer was lost.');
    return answer;
  };
  await gush.run(await gush.create(Fan, { args: [5] }));
  expect((await site.get('/api/activity')).classes).toMatchObject([{ succeeded: 5 }]);
  expect(losses).toBe(4);
});

test('measures how long attempts ran', async () => {
  class Slow extends Job {
    perform() {
      return new Promise((resolve) => setTimeout(resolve, 40));
    }
  }
  const gush = memoryGush().register(Slow);
  const site = await siteOf(gush);
  await gush.worker();
  const { startedAt, finishedAt } = await (await (await gush.enqueue(Slow)).wait()).job('Slow');
  const took = Date.parse(finishedAt!) - Date.parse(startedAt!);
  expect((await site.get('/api/activity')).classes).toMatchObject([{ meanMs: took, p95Ms: took, longestMs: took }]);
  expect(await site.get('/metrics')).toContain('class="Slow",le="0.025"} 0\n');
});

test('escapes labels', async () => {
  const gush = memoryGush();
  const site = await siteOf(gush);
  await gush.enqueue(Announce, { queue: 'a"\\\nb' });
  expect(await site.get('/metrics')).toContain(String.raw`gush_queue_depth{queue="a\"\\\nb"} 1`);
});

test('keeps a bounded number of sums, and loses no count', () => {
  const sheet = new Sheet();
  for (let at = 0; at < 1000; at++) sheet.rowOf('gush', `Class${at}`).succeeded++;
  expect([sheet.rows.length, sheet.rows.at(-1)]).toMatchObject([301, { class: '(other)', succeeded: 700 }]);
});
