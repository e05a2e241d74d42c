import { once } from 'node:events';
import { LockLostError, LockTimeoutError } from 'gush';
import { expect, test } from 'vitest';
import { latch, memoryGush, onEachBackend } from '../support/backends.ts';

const block = (time: number) => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, time);

onEachBackend((backend) => {
  test('holders on two connections never overlap, and their tokens rise', async () => {
    const clients = [backend.gush(), backend.gush()];
    const tokens: number[] = [];
    let inside = 0;
    const hold = (at: number) =>
      clients[at % 2]!.lock('report', {}, async ({ token }) => {
        expect(++inside).toBe(1);
        tokens.push(token);
        await clients[0]!.count();
        inside--;
        return at;
      });
    expect(await Promise.all([0, 1, 2, 3, 4, 5, 6, 7].map(hold))).toEqual([0, 1, 2, 3, 4, 5, 6, 7]);
    expect(tokens).toEqual([...new Set(tokens)].sort((a, b) => a - b));
    expect(tokens).toHaveLength(8);
  });

  test('a held lock is renewed past its ttl, names its holder, and refuses a caller that will not wait', async () => {
    const [gush, other] = [backend.gush(), backend.gush()];
    await gush.lock('report', { ttl: '2s' }, async ({ token }) => {
      const first = (await other.lockInfo('report'))!;
      expect(first).toMatchObject({ name: 'report', token, pid: process.pid });
      await expect(other.lock('report', { timeout: '2200ms' }, () => 1)).rejects.toThrow(LockTimeoutError);
      expect(await other.lockInfo('report')).toMatchObject({ token, acquiredAt: first.acquiredAt });
    });
    expect(await other.lockInfo('report')).toBeNull();
  });

  test('a holder that blocks its event loop keeps the lock', async () => {
    const gush = backend.gush();
    await gush.lock('report', { ttl: '1500ms' }, async ({ token }) => {
      block(2000);
      expect(await gush.lockInfo('report')).toMatchObject({ token });
    });
  });

  test('a holder whose lock is gone is told, and does not report success', async () => {
    const gush = backend.gush();
    const robbed = gush.lock('a', { ttl: '1s' }, async ({ signal }) => {
      const aborted = once(signal, 'abort');
      await gush.runtime.connection.store((store) => store.putEntry({ kind: 'lock', key: 'a', value: null }));
      await aborted;
    });
    await expect(robbed).rejects.toThrow(LockLostError);
    expect(await gush.lockInfo('a')).toBeNull();
  });

  test('a function that throws gives the lock up', async () => {
    const gush = backend.gush();
    await expect(gush.lock('a', () => Promise.reject(new Error('broke')))).rejects.toThrow('broke');
    expect(await gush.lock('a', { timeout: '0s' }, () => 'again')).toBe('again');
  });
});

test('a blocked event loop costs no lock in memory either', async () => {
  const gush = memoryGush();
  expect(await gush.lock('a', { ttl: '50ms' }, () => (block(100), 'done'))).toBe('done');
});

test('a caller that gives up leaves the line intact', async () => {
  const gush = memoryGush();
  const [entered, release] = [latch(), latch()];
  const first = gush.lock('a', () => (entered.open(), release.opened));
  await entered.opened;
  const controller = new AbortController();
  const second = gush.lock('a', { signal: controller.signal }, () => 'second');
  const third = gush.lock('a', () => 'third');
  controller.abort(new Error('enough'));
  await expect(second).rejects.toThrow('enough');
  release.open();
  await first;
  expect(await third).toBe('third');
});

test('bad options are refused', async () => {
  const gush = memoryGush();
  await expect(gush.lock('a', { tll: '1s' } as never, () => 1)).rejects.toThrow('Did you mean "ttl"?');
  await expect(gush.lock('a', { ttl: 5 } as never, () => 1)).rejects.toThrow('duration with a unit');
});
