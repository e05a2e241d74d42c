import { setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import type { Flow } from 'gush';
import { expect, test } from 'vitest';
import { onEachBackend } from '../support/backends.ts';
import { WAIT } from './helpers.ts';
import { expectAtRest, staff, unlessRefused } from './invariants.ts';
import { model } from './model.ts';
import { FailFastPlan, nestedPlans, Plan, runs } from './plans.ts';

const CALLS = {
  stop: (flow: Flow) => flow.stop(),
  start: (flow: Flow) => flow.start(),
  retry: (flow: Flow) => flow.retry(),
  retryFrom: (flow: Flow, job: string) => flow.retry({ from: job }),
  cancel: (flow: Flow) => flow.cancel(),
  compensate: (flow: Flow) => flow.cancel({ compensate: true }),
  resolve: (flow: Flow, job: string) => flow.resolve(job, { output: 'by hand' }),
  skip: (flow: Flow, job: string) => flow.resolve(job, { skip: true }),
  startAt: async (flow: Flow, job: string) => (await flow.stop()).start({ jobs: [job] }),
};
type Call = keyof typeof CALLS;

/** A pause lets the call land at another point of the run; nothing depends on its length. */
const callsOf = (names: Call[]) =>
  fc.array(fc.record({ call: fc.constantFrom(...names), job: fc.nat(), pause: fc.nat(15) }), { maxLength: 7 });

async function meddle(flow: Flow, calls: { call: Call; job: number; pause: number }[]) {
  for (const { call, job, pause } of calls) {
    await sleep(pause);
    const jobs = await flow.jobs();
    await CALLS[call](flow, jobs[job % jobs.length]?.name ?? 'none').catch(unlessRefused);
  }
  if ((await flow.reload()).status === 'stopped') await flow.start();
  return flow.wait(WAIT);
}

onEachBackend((backend) => {
  test('a flow comes to rest whatever operators do to it', async () => {
    const gush = backend.gush();
    const decisions = await staff([gush, backend.gush()]);
    const property = fc.asyncProperty(
      fc.oneof(nestedPlans(false), nestedPlans(true)),
      fc.constantFrom(Plan, FailFastPlan),
      callsOf(Object.keys(CALLS) as Call[]),
      async (plan, workflow, calls) => {
        const flow = await meddle(await gush.start(workflow, { args: [plan] }), calls);
        await Promise.all(decisions.splice(0));
        await expectAtRest(gush, flow, await flow.jobs());
      },
    );
    await fc.assert(property, runs(15));
  });

  test('stopping, cancelling and retrying do not change what a flow comes to', async () => {
    const gush = backend.gush();
    const decisions = await staff([gush, backend.gush()]);
    const calls = callsOf(['stop', 'start', 'retry', 'retryFrom', 'cancel']);
    const property = fc.asyncProperty(nestedPlans(false), calls, async (plan, meddling) => {
      const flow = await meddle(await gush.start(Plan, { args: [plan] }), meddling);
      if (flow.status === 'cancelled') await (await flow.retry()).wait(WAIT);
      await Promise.all(decisions.splice(0));
      const jobs = await flow.jobs();
      const actual = Object.fromEntries(jobs.map(({ name, state, output }) => [name, { state, output }]));
      expect({ status: flow.status, output: flow.output, jobs: actual }).toEqual(model(plan));
      await expectAtRest(gush, flow, jobs);
    });
    await fc.assert(property, runs(10));
  });
});
