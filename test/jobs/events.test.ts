import type { Gush } from 'gush';
import { expect, test, vi } from 'vitest';
import {
  Boom,
  eventually,
  jobOf,
  Noop,
  ran,
  recordingLogger,
  Simple,
  working,
  workflowOf,
} from '../library/helpers.ts';
import { memoryGush, onEachBackend } from '../support/backends.ts';

function hear(gush: Gush) {
  const heard: string[] = [];
  gush.on('*', (event) => heard.push('job' in event ? `${event.type} ${event.job.name}` : event.type));
  return heard;
}

onEachBackend((backend) => {
  test('each event fires once, in the process that stored the change', async () => {
    const [client, server] = [backend.gush(), backend.gush().register(Noop, Boom)];
    const [inClient, inServer] = [hear(client), hear(server)];
    await server.worker();
    const flow = await client.start(
      workflowOf((it) => it.run(Boom, { after: it.run(Noop), retries: 1, backoff: '0ms' })),
    );
    await flow.wait();
    await server.close();
    expect(inClient).toEqual(['flow.created', 'flow.started', 'job.enqueued Noop']);
    expect(inServer).toEqual([
      'worker.started',
      'job.started Noop',
      'job.succeeded Noop',
      'job.enqueued Boom',
      'job.started Boom',
      'job.retrying Boom',
      'job.started Boom',
      'job.failed Boom',
      'flow.failed',
      'worker.stopped',
    ]);
  });

  test("events carry the flow's percentages", async () => {
    const gush = backend.gush();
    const listener = vi.fn();
    gush.on('flow.failed', listener);
    const flow = await ran(
      gush,
      workflowOf((it) => [it.run(Noop), it.run(Noop), it.run(Noop, { after: it.run(Boom) })], 'Quarter'),
    );
    expect(listener.mock.calls).toMatchObject([
      [
        {
          flow: { id: flow.id, name: 'Quarter', percent: { done: 50, failed: 25, cancelled: 0 } },
          error: { message: 'boom' },
        },
      ],
    ]);
  });
});

test("an operator's changes fire where they are made", async () => {
  const gush = memoryGush();
  const heard = hear(gush);
  const flow = await gush.create(Simple, { id: 'x', args: [1] });
  await gush.create(Simple, { id: 'x', args: [1] });
  for (const verb of ['start', 'start', 'stop', 'stop', 'start', 'cancel', 'retry'] as const) await flow[verb]();
  expect(heard).toEqual([
    'flow.created',
    'flow.started',
    'job.enqueued Echo',
    'flow.stopped',
    'flow.resumed',
    'job.cancelled Echo',
    'flow.cancelled',
    'flow.resumed',
    'job.enqueued Echo',
  ]);
});

test('a failure comes with the very error that was thrown, and the job', async () => {
  const thrown = new RangeError('mine');
  const gush = memoryGush();
  const seen: unknown[] = [];
  for (const type of ['job.retrying', 'job.failed'] as const) {
    gush.on(type, ({ error, job }) => seen.push([error === thrown, job.class, job.state, job.attempt]));
  }
  await ran(
    gush,
    workflowOf((it) =>
      it.run(
        jobOf('Fail', () => Promise.reject(thrown)),
        { retries: 1, backoff: '0ms' },
      ),
    ),
  );
  expect(seen).toEqual([
    [true, 'Fail', 'waiting', 1],
    [true, 'Fail', 'failed', 2],
  ]);
});

test('a listener that throws or rejects harms no job and no other listener', async () => {
  const logger = recordingLogger();
  const gush = memoryGush({ logger });
  gush.on('*', () => JSON.parse(''));
  gush.on('*', () => Promise.reject(new Error('later')));
  const heard = hear(gush);
  expect((await (await (await working(gush)).enqueue(Noop)).wait()).status).toBe('finished');
  expect(heard).toContain('flow.finished');
  await eventually(() => expect(logger.lines.map(({ facts }) => facts.error)).toContain('Error: later'));
});

test('a listener can be removed, and an unknown event is refused', async () => {
  const [gush, listener] = [memoryGush(), vi.fn()];
  gush.on('flow.created', listener)();
  gush.on('flow.started', listener);
  gush.off('flow.started', listener);
  await gush.enqueue(Noop);
  expect(listener).not.toHaveBeenCalled();
  expect(() => gush.on('job.faild' as any, listener)).toThrow('Did you mean "job.failed"');
});
