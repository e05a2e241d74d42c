import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { onEachBackend, type TestBackend } from '../support/backends.ts';
import { Child } from '../support/child.ts';
import { fleetOn, until } from './fleet.ts';

const BIN = new URL('../../bin/gush.js', import.meta.url);
const GUSHFILE = fileURLToPath(new URL('Gushfile.js', import.meta.url));

/** A `gush worker` in the middle of a job. */
async function busyWorker(backend: TestBackend) {
  const fleet = fleetOn(backend);
  const worker = fleet.adopt(new Child(BIN, ['worker', '-f', GUSHFILE, '-r', backend.url, '-n', backend.namespace]));
  const flow = await fleet.start({ job: { params: { waitsFor: 'go', hangs: true } }, next: { after: 'job' } });
  await fleet.runnerOf('job');
  return { fleet, worker, flow };
}

onEachBackend((backend) => {
  test.each(['SIGTERM', 'SIGINT'] as const)('on %s gush worker lets its job end, and exits with 0', async (signal) => {
    const { fleet, worker, flow } = await busyWorker(backend);
    worker.signal(signal);
    await until(() => worker.stderr.includes('worker closing'));
    fleet.release('go');
    expect(await worker.ended).toBe(0);
    expect((await flow.reload()).counts).toEqual({ total: 2, succeeded: 1, enqueued: 1 });
  });

  test('on a second signal it exits without waiting for its job', async () => {
    const { worker, flow } = await busyWorker(backend);
    worker.signal('SIGTERM');
    await until(() => worker.stderr.includes('worker closing'));
    worker.signal('SIGINT');
    expect(await worker.ended).toBe(130);
    expect((await flow.job('job')).state).toBe('running');
  });
});
