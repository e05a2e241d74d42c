import { fileURLToPath } from 'node:url';
import { Job } from 'gush';
import { expect, test } from 'vitest';
import { memoryGush } from '../support/backends.ts';
import * as jobs from './isolated/Gushfile.ts';

const gushfile = fileURLToPath(new URL('isolated/Gushfile.ts', import.meta.url));

async function working() {
  const gush = memoryGush({ gushfile, concurrency: 1 }).register(jobs);
  return { gush, worker: await gush.worker() };
}

function isAlive(pid: number) {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}

test('an isolated TypeScript job has the whole job API', async () => {
  const { gush } = await working();
  const flow = await gush.start(jobs.Whole);
  expect(await flow.result()).toEqual({ seed: [2, 3], db: 'connected', stdout: '42\n', attempt: 1, wrapped: true });
  expect(await flow.job('Everything')).toMatchObject({ progress: 0.5, properties: { seen: true } });
  expect((await flow.logs()).map(({ text }) => text)).toEqual(['hello there', '42']);
  expect(await (await gush.enqueue(jobs.Grow)).result()).toEqual([2, 3]);
  const refused = await (await gush.enqueue(jobs.Refuse, { retries: 3 })).wait();
  expect(await refused.job('Refuse')).toMatchObject({ attempts: 1, error: { name: 'AbortJob', message: 'no use' } });
});

test('its process is reused, and ends with the worker', async () => {
  const { gush, worker } = await working();
  const pid = (await (await gush.enqueue(jobs.Pid)).result()) as number;
  expect(pid).not.toBe(process.pid);
  expect(await (await gush.enqueue(jobs.Pid)).result()).toBe(pid);
  await worker.close();
  await expect.poll(() => isAlive(pid), { timeout: 10_000 }).toBe(false);
});

test('a busy loop is killed at its timeout', async () => {
  const { gush } = await working();
  const job = await (await (await gush.enqueue(jobs.Spin, { timeout: '1s' })).wait()).job('Spin');
  expect(job.error?.name).toBe('TimeoutError');
  expect(isAlive(job.properties.pid as number)).toBe(false);
});

test('a busy loop is killed by cancel', async () => {
  const { gush } = await working();
  const flow = await gush.enqueue(jobs.Spin);
  const pidOf = async () => (await flow.job('Spin')).properties.pid as number;
  await expect.poll(pidOf, { timeout: 30_000 }).toBeDefined();
  await flow.cancel();
  const pid = await pidOf();
  await expect.poll(() => isAlive(pid), { timeout: 10_000 }).toBe(false);
});

test('a job that heeds its signal learns why', async () => {
  const { gush } = await working();
  const flow = await (await gush.enqueue(jobs.Polite, { timeout: '200ms' })).wait();
  expect(await flow.logs()).toMatchObject([{ text: 'TimeoutError' }]);
});

test('a crash fails only the attempt', async () => {
  const { gush } = await working();
  const flow = await gush.enqueue(jobs.Crash, { retries: 1, backoff: '0s' });
  expect(await flow.result()).toBe('survived');
  expect((await flow.job('Crash')).history[0]!.error).toMatchObject({
    name: 'WorkerLost',
    message: expect.stringContaining('code 7'),
  });
});

test('a job that the Gushfile does not export fails with the cure', async () => {
  class Stray extends Job {
    perform() {}
  }
  const { gush } = await working();
  const flow = await (await gush.enqueue(Stray, { isolate: true, retries: 2 })).wait();
  expect(flow.error?.message).toBe(`Stray is isolated, so ${gushfile} must export it.`);
});
