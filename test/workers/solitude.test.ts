import { setImmediate as nextTurn } from 'node:timers/promises';
import { expect, test } from 'vitest';
import type { Write } from '../../src/engine/backend.ts';
import { jobOf } from '../library/helpers.ts';
import { memoryGush } from '../support/backends.ts';

test('a job that runs alone has the worker until its result is stored', async () => {
  const gush = memoryGush();
  const { runtime } = gush as any;
  const send = runtime.send.bind(runtime);
  const seen: string[] = [];
  runtime.send = async (write: Write) => {
    if (write.create) write.open![0]!.body = JSON.stringify({ ...JSON.parse(write.open![0]!.body), alone: true });
    const isResult = write.update?.some(({ state }) => state === 'succeeded');
    if (isResult && !seen.includes('refused')) throw (seen.push('refused'), new Error('out of reach'));
    const verdict = await send(write);
    if (isResult) seen.push('stored');
    return verdict;
  };
  const Suspect = jobOf('Suspect', () => (seen.push('ran'), nextTurn()));
  const flows = [await gush.enqueue(Suspect), await gush.enqueue(Suspect)];
  await gush.worker({ concurrency: 5 });
  await Promise.all(flows.map((flow) => flow.result()));
  expect(seen).toEqual(['ran', 'refused', 'stored', 'ran', 'stored']);
});
