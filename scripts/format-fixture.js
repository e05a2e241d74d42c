// Writes test/fixtures/format-N for the current format: a small store on each backend, and what gush shows of it.
// Run it with `npm run format-fixture`. Once a format is released, its fixtures stay as they are.
import { execFileSync } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
import os from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { Gush } from 'gush';
import { createJiti } from 'jiti';
import { FORMAT_VERSION } from '../dist/engine/backend.js';

const jiti = createJiti(import.meta.url, { virtualModules: { gush: await import('gush') } });
const { STORES } = await jiti.import('../test/format/stores.ts');
const { SCHEDULE, ...classes } = await jiti.import('../test/format/Gushfile.ts');

// Keeps the builder's host and paths out of the stored attempts and errors.
os.hostname = () => 'fixture';
syncBuiltinESMExports();
Error.stackTraceLimit = 0;

const PATIENCE = { timeout: '30s' };

async function until(flow, test) {
  const deadline = Date.now() + 30_000;
  while (!test(await (await flow.reload()).jobs())) {
    if (Date.now() > deadline) throw new Error(`Flow ${flow.id} did not get as far as the fixture needs.`);
    await sleep(10);
  }
  return flow;
}

const inStates = (states) => (jobs) => jobs.map(({ state }) => state).join(' ') === states;
const hasRetry = (jobs) => jobs.some(({ reason }) => reason?.startsWith('retries in'));
const isHalfway = (jobs) => hasRetry(jobs) && jobs[0].state === 'succeeded';
const isAtGate = inStates('succeeded waiting pending');

async function build(gush) {
  const start = (id, workflow, options) => gush.start(workflow, { id, ...options });
  const worker = await gush.worker({ queues: ['gush'] });
  await gush.create('Report', { id: 'pending', args: [[2, 3]], ttl: '36500d' });
  await (
    await start('finished', 'Report', { args: [[1, 2, 3]], globals: { tenant: 7 }, ttl: '36500d' })
  ).wait(PATIENCE);
  await (await start('failed', 'Broken')).wait(PATIENCE);
  await (await start('compensated', 'Saga', { args: [false] })).wait(PATIENCE);
  await until(await start('compensating', 'Saga', { args: [true] }), inStates('succeeded failed enqueued'));
  await until(await start('at-gate', 'Review', { unique: true }), isAtGate);
  await (await until(await start('cancelled', 'Review'), isAtGate)).cancel();
  await (await (await start('approved', 'Review')).approve('Approval', { by: 'operator', data: 'yes' })).wait(PATIENCE);
  await (await gush.triggerSchedule('yearly')).wait(PATIENCE);
  await gush.pauseSchedule('yearly');
  await gush.queue('idle').pause();
  await until(await start('limited', 'Limited'), (jobs) => jobs[3]?.state === 'waiting');
  const [running, stopped] = await Promise.all(
    ['running', 'stopped'].map(async (id) => until(await start(id, 'Halfway'), isHalfway)),
  );
  await stopped.stop();
  await worker.close();
  // Once the retry is due, what gush shows no longer depends on the time.
  await until(running, (jobs) => !hasRetry(jobs));
}

function shown(url, ...args) {
  const command = ['bin/gush.js', ...args, '--json', '--url', url];
  return JSON.parse(execFileSync(process.execPath, command, { encoding: 'utf8' }));
}

const folder = `test/fixtures/format-${FORMAT_VERSION}`;
mkdirSync(folder, { recursive: true });
for (const [name, store] of Object.entries(STORES)) {
  const server = await store.start();
  const gush = new Gush({ url: server.url, logger: 'error' }).register(classes).schedule(...SCHEDULE);
  try {
    await build(gush);
    const flows = (await gush.list()).map(({ id }) => shown(server.url, 'show', id));
    const logs = await Promise.all((await gush.list()).map((flow) => flow.logs()));
    const expected = { flows, logs, queues: await gush.queues(), schedules: await gush.schedules() };
    await gush.close();
    writeFileSync(`${folder}/${store.file}`, await store.dump(server.url));
    writeFileSync(`${folder}/${name}.expected.json`, `${JSON.stringify(expected, null, 1)}\n`);
    console.log(`Wrote ${folder}/${store.file}, with ${flows.length} flows.`);
  } finally {
    await gush.close();
    await server.stop();
  }
}
