import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import Database from 'better-sqlite3';
import { Gush, Job } from 'gush';
import { afterAll, expect, onTestFinished, test, vi } from 'vitest';
import openSqlite, { openInMemory } from '../../dist/backends/sqlite/index.js';
import { change, creation, leaseOf } from '../../dist/contract/samples.js';
import { latch } from '../support/backends.ts';

const folder = mkdtempSync(join(tmpdir(), 'gush-sqlite-'));
afterAll(() => rmSync(folder, { recursive: true }));

async function open(path: string) {
  const backend = await openSqlite({ kind: 'sqlite', path }, { namespace: 'gush', lockDuration: 15_000, poolSize: 1 });
  onTestFinished(() => backend.close());
  return backend;
}

test('missing folders are made, and .gush ignores itself', async () => {
  await open(join(folder, 'project/.gush/gush.db'));
  expect(readFileSync(join(folder, 'project/.gush/.gitignore'), 'utf8')).toBe('*\n');
});

test('a path that cannot hold a database is named with the cure, and left alone', async () => {
  const notes = join(folder, 'notes.txt');
  writeFileSync(notes, 'Not a database at all.');
  const cures = { [notes]: 'Name another file', [folder]: 'not a folder', [join(notes, 'gush.db')]: 'may write to' };
  for (const [path, cure] of Object.entries(cures)) {
    const error = await open(path).catch((reason) => reason);
    expect(error).toMatchObject({ code: 'GUSH_BACKEND', transient: false, message: expect.stringContaining(path) });
    expect(error.message).toContain(cure);
  }
  expect(readFileSync(notes, 'utf8')).toBe('Not a database at all.');
});

test('a locked database is waited for without blocking, and then is a transient error', async () => {
  const path = join(folder, 'busy.db');
  const { store } = await open(path);
  const other = new Database(path).exec('BEGIN IMMEDIATE');
  await expect(store.write([creation('f')])).rejects.toMatchObject({ transient: true });
  const waiting = store.write([creation('f')]);
  setImmediate(() => other.close());
  expect(await waiting).toMatchObject([{ is: 'ok' }]);
});

test('a transaction that outlasts lockDuration takes no job from a living worker', async () => {
  const [started, released] = [latch(), latch()];
  let runs = 0;
  class Slow extends Job {
    async perform() {
      runs++;
      started.open();
      await released.opened;
    }
  }
  const path = join(folder, 'long.db');
  const gush = new Gush({ url: `sqlite:${path}`, lockDuration: '2s', logger: 'silent' }).register(Slow);
  onTestFinished(() => gush.close());
  await Promise.all([gush.worker(), gush.worker()]);
  const flow = await gush.enqueue(Slow);
  await started.opened;
  const other = new Database(path).exec('BEGIN IMMEDIATE');
  await expect.poll(() => gush.workers(), { timeout: 30_000 }).toEqual([]);
  other.close();
  await expect.poll(() => gush.workers(), { timeout: 30_000 }).toHaveLength(2);
  // Long enough for a reconciler to look at the lease again.
  await sleep(2000);
  released.open();
  expect([(await flow.wait()).status, runs]).toEqual(['finished', 1]);
});

test('a backend in memory is private, and may run on a given clock', async () => {
  let now = 1000;
  const backend = await openInMemory(() => now);
  onTestFinished(() => backend.close());
  const { store } = backend;
  await store.write([creation('f', { open: [leaseOf('l', { checkAt: 5000 })] })]);
  await store.putEntry({ kind: 'kind', key: 'key', value: 'v', ttl: 4000 });
  expect(await (await open(':memory:')).store.countFlows({})).toBe(0);
  expect(await store.dueLeases(1, 0)).toEqual({ leases: [], next: 5000, now: 1000 });
  now = 5000;
  expect((await store.dueLeases(1, 0)).leases).toHaveLength(1);
  expect(await store.readEntries('kind')).toEqual([]);
});

test('a chain of writes lets timers run', async () => {
  const { store } = await open(':memory:');
  await store.write([creation('f')]);
  const onTimer = vi.fn();
  setTimeout(onTimer, 1);
  for (let step = 0; step < 50_000 && onTimer.mock.calls.length === 0; step++) await store.write([change('f', {})]);
  expect(onTimer).toHaveBeenCalled();
});

test('there is a timer only while someone waits or subscribes', async () => {
  const { store, queue } = await open(':memory:');
  const consumer = queue.consume('q');
  await consumer.take();
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout', 'setInterval', 'clearInterval'] });
  onTestFinished(() => void vi.useRealTimers());
  const unsubscribe = await store.subscribe(() => {});
  expect(vi.getTimerCount()).toBe(1);
  const waiting = consumer.wait();
  unsubscribe();
  await queue.add([{ id: 'd', queue: 'q', priority: 0, leases: [] }]);
  await waiting;
  expect(vi.getTimerCount()).toBe(0);
});
