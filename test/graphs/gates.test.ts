import { setTimeout as sleep } from 'node:timers/promises';
import type { GateOptions } from 'gush';
import { expect, test } from 'vitest';
import { memoryGush, onEachBackend } from '../support/backends.ts';
import { begin, finish, Ok, states, until, WAIT, workflow } from './helpers.ts';

const gated = (options: GateOptions = {}) =>
  workflow((w) => w.run(Ok, { name: 'next', params: { value: w.gate('go', options) } }));

onEachBackend((backend) => {
  test('a decision is recorded once: a repeat changes nothing, and a conflict is an error', async () => {
    const flow = await begin(gated(), backend.gush());
    await flow.approve('go', { data: { ticket: 1 }, by: 'ops', reason: 'fine' });
    await flow.approve('go', { data: { ticket: 2 } });
    expect(await flow.result(WAIT)).toEqual({ ticket: 1 });
    await flow.approve('go');
    await expect(flow.reject('go')).rejects.toThrow(/The gate go was already approved at .*cannot be rejected/);
    const { decision } = await flow.job('go');
    expect(decision).toEqual({ verdict: 'approved', by: 'ops', reason: 'fine', at: expect.stringMatching(/Z$/) });
  });

  test('early decisions are kept, also for gates that are not in the graph yet', async () => {
    const gush = backend.gush();
    const Child = gated();
    const made = workflow((w) => [
      w.run(Child, { name: 'child', after: w.gate('top') }),
      w.map(Child, { name: 'each', over: [1] }),
    ]);
    const flow = await gush.create(made);
    for (const gate of ['child/go', 'each/0/go', 'top']) await flow.approve(gate, { data: gate });
    await expect(flow.reject('child/go')).rejects.toThrow('already approved');
    await gush.worker();
    expect(await (await flow.start()).result(WAIT)).toEqual({ child: 'child/go', each: ['each/0/go'] });
  });

  test('a decision and a timeout never both win', async () => {
    const gush = backend.gush();
    const made = gated({ timeout: '60ms' });
    await gush.register(made, Ok).worker();
    const races = [0, 40, 50, 55, 60, 65, 200].map(async (delay) => {
      const flow = await gush.start(made);
      await sleep(delay);
      const refusal = await flow.approve('go').then(
        () => undefined,
        (error) => error.message,
      );
      const { status } = await flow.wait(WAIT);
      const { decision } = await flow.job('go');
      expect([status, decision!.verdict]).toEqual(refusal ? ['failed', 'timedOut'] : ['finished', 'approved']);
      if (refusal) expect(refusal).toContain('already timed out');
    });
    await Promise.all(races);
  });
});

test('a rejected gate fails, and opens again on retry', async () => {
  const flow = await begin(gated());
  await flow.reject('go', { by: 'ops', reason: 'not today' });
  expect(flow.error).toMatchObject({ name: 'GateRejectedError', message: 'go was rejected by ops: not today' });
  expect(await states(await flow.retry())).toEqual({ go: 'waiting', next: 'pending' });
  expect(await (await flow.approve('go', { data: 1 })).result(WAIT)).toBe(1);
});

test('onReject skips, and onTimeout approves', async () => {
  const skipping = await (await begin(gated({ onReject: 'skip' }))).reject('go');
  expect(skipping).toMatchObject({ status: 'finished', counts: { skipped: 2 } });
  const approving = await finish(gated({ timeout: '10ms', onTimeout: 'approve' }));
  expect(approving).toMatchObject({ status: 'finished', counts: { succeeded: 2 } });
});

test('an approval after the timeout is refused, even if no worker has seen the time pass', async () => {
  const flow = await memoryGush().start(gated({ timeout: '1ms' }));
  await expect.poll(async () => (await flow.job('go')).reason).toContain('for 0');
  await expect(flow.approve('go')).rejects.toThrow('already timed out');
});

test('a gate inside a sub-workflow is decided by its full name', async () => {
  const Child = gated();
  const flow = await begin(workflow((w) => w.run(Child, { name: 'child' })));
  await until(flow, { 'child/go': 'waiting' });
  await expect(flow.approve('child/og')).rejects.toThrow(/no job "child\/og".*child\/go/);
  await expect(flow.approve('child/next')).rejects.toThrow('child/next is not a gate');
  expect(await (await flow.approve('child/go', { data: 3 })).result(WAIT)).toBe(3);
});
