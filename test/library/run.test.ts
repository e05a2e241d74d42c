import { cpSync, mkdtempSync, rmSync, symlinkSync } from 'node:fs';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { Flow } from 'gush';
import { expect, onTestFinished, test } from 'vitest';
import { onEachBackend } from '../support/backends.ts';
import { Boom, eventually, heldJob, Noop, refused, workflowOf } from './helpers.ts';

onEachBackend((backend) => {
  test('a run holds back the jobs of a paused queue until it is resumed', async () => {
    const [gush, operator] = [backend.gush(), backend.gush()];
    await operator.queue('mail').pause();
    const flow = await gush.create(
      workflowOf((it) => {
        it.run(Noop, { name: 'mail', queue: 'mail' });
        it.run(Noop, { name: 'other', wait: '200ms' });
      }),
    );
    const running = gush.run(flow);
    await eventually(async () => expect((await flow.job('other')).state).toBe('succeeded'));
    expect(await flow.job('mail')).toMatchObject({ state: 'enqueued', reason: 'the queue mail is paused' });
    await operator.queue('mail').resume();
    expect((await running).status).toBe('finished');
  });

  test("run takes one flow to its end on every queue, and no other flow's jobs", async () => {
    const gush = backend.gush();
    const other = await gush.enqueue(Noop);
    const Mixed = workflowOf((it) => {
      const first = it.run(Noop, { queue: 'far', wait: '20ms' });
      it.run(Noop, { after: first, limit: { key: 'k', concurrency: 1 } });
      it.run(Boom, { after: first, retries: 1, backoff: '10ms' });
    });
    const flow = await gush.run(await gush.create(Mixed));
    expect([flow.status, flow.counts]).toEqual(['failed', { total: 3, succeeded: 2, failed: 1 }]);
    expect((await other.reload()).counts).toEqual({ total: 1, enqueued: 1 });
    expect((await gush.run(other)).status).toBe('finished');
    expect((await gush.run(other)).status).toBe('finished');
  });

  test('its signal stops the flow, and a second run resumes it', async () => {
    const { Held, started, release } = heldJob();
    const gush = backend.gush({ shutdownGrace: '30s' });
    const flow = await gush.create(workflowOf((it) => it.run(Noop, { after: it.run(Held) })));
    const controller = new AbortController();
    gush.on('flow.stopped', () => release());
    const running = gush.run(flow, { signal: controller.signal });
    await started;
    await refused(gush.run(await gush.find(flow.id)), 'FlowStateError', 'is being run by');
    controller.abort();
    expect([(await running).status, flow.counts]).toEqual(['stopped', { total: 2, succeeded: 1, pending: 1 }]);
    expect((await gush.run(flow)).status).toBe('finished');
    expect((await flow.job('Held')).attempts).toBe(1);
  });
});

onEachBackend(
  (backend) => {
    test('run takes a flow that another copy of gush has made', async () => {
      const folder = mkdtempSync(join(tmpdir(), 'gush-copy-'));
      onTestFinished(() => rmSync(folder, { recursive: true }));
      for (const part of ['dist', 'package.json']) cpSync(part, join(folder, part), { recursive: true });
      symlinkSync(resolve('node_modules'), join(folder, 'node_modules'));
      const copy = createRequire(import.meta.url)(join(folder, 'dist/index.js'));
      const maker = new copy.Gush({ url: backend.url, namespace: backend.namespace });
      onTestFinished(() => maker.close());
      const gush = backend.gush().register(Noop);
      const flow = await maker.create(workflowOf((it) => it.run(Noop)));
      expect(flow).not.toBeInstanceOf(Flow);
      expect((await gush.run(flow)).status).toBe('finished');
      await refused(gush.run({ id: flow.id } as never), 'ValidationError', 'a flow from create() or find()');
    });
  },
  ['sqlite'],
);
