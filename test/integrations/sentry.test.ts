import * as Sentry from '@sentry/node';
import { Job, Workflow } from 'gush';
import { reportFailures } from 'gush/sentry';
import { afterAll, expect, test } from 'vitest';
import { memoryGush } from '../support/backends.ts';

const sent: any[] = [];
Sentry.init({
  dsn: 'http://key@127.0.0.1/1',
  // Takes the place of the network.
  transport: () => ({
    async send([, items]) {
      for (const [{ type }, payload] of items) if (type === 'event') sent.push(payload);
      return {};
    },
    flush: async () => true,
  }),
});
afterAll(() => Sentry.close());

/** Sentry sends the source lines around a throw, so the value must not stand in this file as it is. */
const CARD = ['card', '4242'].join('-');

class Charge extends Job<{ card: string; failures: number }> {
  perform() {
    if (this.attempt <= this.params.failures) throw new RangeError(`declined ${this.attempt}`);
  }
}

class Checkout extends Workflow {
  configure() {
    const retrying = { retries: 1, backoff: '1ms' };
    this.run(Charge, { name: 'recovers', params: { card: CARD, failures: 1 }, ...retrying });
    this.map(Charge, { name: 'cards', over: [CARD], params: { card: CARD, failures: 2 }, ...retrying });
  }
}

class Slow extends Workflow {
  static timeout = '20ms';
  configure() {
    this.gate('never');
  }
}

async function reportsOf(workflow: typeof Checkout, isStopped = false) {
  const gush = memoryGush({ shutdownGrace: '10s' });
  const stop = reportFailures(gush);
  if (isStopped) stop();
  const flow = await gush.run(await gush.create(workflow));
  expect(flow.status).toBe('failed');
  return { flow, reports: sent.splice(0) };
}

test('reports a final failure once, with tags and without params', async () => {
  const { flow, reports } = await reportsOf(Checkout);
  expect(reports).toMatchObject([
    {
      exception: { values: [{ type: 'RangeError', value: 'declined 2' }] },
      tags: {
        'gush.flow.id': flow.id,
        'gush.flow.name': 'Checkout',
        'gush.job.name': 'cards/0',
        'gush.job.class': 'Charge',
        'gush.job.attempt': 2,
      },
    },
  ]);
  expect(JSON.stringify(reports)).not.toContain(CARD);
});

test("reports a flow's own timeout", async () => {
  expect((await reportsOf(Slow)).reports).toMatchObject([
    { exception: { values: [{ type: 'TimeoutError' }] }, tags: { 'gush.flow.name': 'Slow' } },
  ]);
});

test('reports nothing once stopped', async () => {
  expect((await reportsOf(Checkout, true)).reports).toEqual([]);
});
