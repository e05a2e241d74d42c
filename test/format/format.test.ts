import { readFileSync } from 'node:fs';
import { Gush } from 'gush';
import { expect, onTestFinished, test } from 'vitest';
import { FLOW_STATUSES } from '../../dist/engine/states.js';
import { project } from '../support/cli.ts';
import * as gushfile from './Gushfile.ts';
import { STORES } from './stores.ts';

const fixture = (file: string) => readFileSync(new URL(`../fixtures/format-1/${file}`, import.meta.url), 'utf8');

const NOW = Date.now();
/** After its last flow was created, a fixture is finished within this time. */
const BUILD_TIME = 60_000;
const DAY = 86_400_000;

/**
 * What was due when a fixture was written must be due now. So the times of that day, as ISO 8601 or as milliseconds or
 * microseconds since 1970, are moved back if the clock has not passed them.
 */
function backdate(text: string, writtenAt: number) {
  const by = Math.max(0, writtenAt - NOW);
  const move = (time: number) => (Math.abs(time - writtenAt) < DAY ? time - by : time);
  return text
    .replace(/(?<=\\u0000|[^\d.u])(\d{13})(?=(\d{3})?(?!\d))/g, (time) => String(move(Number(time))).padStart(13, '0'))
    .replace(/\d{4}-\d\d-\d\dT[\d:.]{12}Z/g, (time) => new Date(move(Date.parse(time))).toISOString());
}

test.each(Object.entries(STORES))('format 1 on %s reads as it was written, and runs on', async (name, store) => {
  const server = await store.start();
  onTestFinished(() => server.stop());
  const shown = fixture(`${name}.expected.json`);
  const writtenAt = Date.parse(JSON.parse(shown).flows[0].createdAt) + BUILD_TIME;
  await store.load(server.url, backdate(fixture(store.file), writtenAt));
  const expected = JSON.parse(backdate(shown, writtenAt));
  const gush = new Gush({ url: server.url, logger: 'silent', lockDuration: '2s' });
  onTestFinished(() => gush.close());
  gush.register(gushfile).schedule(...gushfile.SCHEDULE);
  expect((await gush.migrate()).from).toBe(1);

  const app = project({}, { GUSH_URL: server.url });
  const flows = await gush.list();
  expect(new Set(flows.map(({ status }) => status))).toEqual(new Set(FLOW_STATUSES));
  expect({
    flows: await Promise.all(flows.map(({ id }) => app.json('show', id))),
    logs: await Promise.all(flows.map((flow) => flow.logs())),
    queues: await gush.queues(),
    schedules: await gush.schedules(),
  }).toEqual(expected);
  await expect(gush.start('Review', { unique: true })).rejects.toMatchObject({ flowId: 'at-gate' });

  const flow = (id: string) => flows.find((each) => each.id === id)!;
  await gush.worker();
  await Promise.all([
    flow('pending').start(),
    flow('stopped').start(),
    flow('failed').retry(),
    flow('at-gate').approve('Approval', { data: 'now' }),
    flow('cancelled')
      .retry()
      .then((retried) => retried.approve('Approval', { data: 'again' })),
  ]);
  const outputs = {
    pending: [2, 'żółć 🚀 "\'\\\u0000', [4, 9]],
    stopped: ['early', 'late', 2],
    running: ['early', 'late', 2],
    failed: [3],
    limited: [1, 4, 9, 16],
    'at-gate': ['draft', 'now'],
    cancelled: ['draft', 'again'],
  };
  for (const [id, output] of Object.entries(outputs)) expect([id, await flow(id).result()]).toEqual([id, output]);
  expect((await flow('compensating').wait()).status).toBe('compensated');
  expect((await flow('compensating').jobs()).at(-1)!.output).toBe('undid booking');
  for (const before of expected.flows) {
    const succeeded = before.jobs.filter(({ state }: any) => state === 'succeeded');
    expect(await flow(before.id).jobs()).toEqual(expect.arrayContaining(succeeded));
  }
});
