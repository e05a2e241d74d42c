import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { setTimeout } from 'node:timers/promises';
import type { Backend, JobFilter, JobScan, Queue, Store, Verdict, Write } from '../engine/backend.js';

/**
 * Opens a new connection to a namespace of one shared database, with a `lockDuration` of at least 15 seconds. The case
 * closes it.
 */
export type OpenNamespace = (namespace: string) => Promise<Backend>;

export interface ContractCase {
  name: string;
  /** Rejects if the backend breaks the contract. It works in new namespaces of its own, and leaves data in them. */
  run(open: OpenNamespace): Promise<void>;
}

/** What a case works with: a backend on an empty namespace. */
export interface Rig {
  namespace: string;
  store: Store;
  queue: Queue;
  /** Another connection, by default to the same namespace. */
  connect: (namespace?: string) => Promise<Backend>;
}

export type Cases = Record<string, (rig: Rig) => Promise<void>>;

export function toCases(topic: string, cases: Cases): ContractCase[] {
  return Object.entries(cases).map(([name, check]) => ({
    name: `${topic}: ${name}`,
    async run(open) {
      const namespace = `c${randomBytes(6).toString('hex')}`;
      const opened: Backend[] = [];
      const connect = async (other = namespace): Promise<Backend> => {
        const backend = await open(other);
        opened.push(backend);
        return backend;
      };
      try {
        const { store, queue } = await connect();
        await check({ namespace, store, queue, connect });
      } finally {
        await Promise.all(opened.map((backend) => backend.close()));
      }
    },
  }));
}

export async function verdictOf(store: Store, write: Write): Promise<Verdict> {
  const verdicts = await store.write([write]);
  assert.equal(verdicts.length, 1);
  return verdicts[0]!;
}

/** Makes a write that must succeed. */
export async function apply(store: Store, write: Write): Promise<Extract<Verdict, { is: 'ok' }>> {
  const verdict = await verdictOf(store, write);
  assert(verdict.is === 'ok', `The write was refused as ${verdict.is}.`);
  return verdict;
}

export async function applyAll(store: Store, writes: Write[]): Promise<void> {
  assert.deepEqual(
    kinds(await store.write(writes)),
    writes.map(() => 'ok'),
  );
}

export function kinds(verdicts: Verdict[]): string[] {
  return verdicts.map((verdict) => verdict.is);
}

export function idsOf(rows: { id: string }[]): string[] {
  return rows.map((row) => row.id);
}

/** Follows a scan to its end. */
export async function scanAll(store: Store, filter: JobFilter, limit = 100): Promise<JobScan['jobs']> {
  const jobs: JobScan['jobs'] = [];
  let cursor: string | null = null;
  do {
    const page: JobScan = await store.scanJobs(filter, cursor, limit);
    assert(page.jobs.length <= limit, 'A page is longer than its limit.');
    jobs.push(...page.jobs);
    cursor = page.cursor;
  } while (cursor !== null);
  return jobs;
}

/** Compares as data, so that a property that is undefined equals one that is missing. */
export function same(actual: unknown, expected: unknown): void {
  assert.deepEqual(JSON.parse(JSON.stringify(actual)), JSON.parse(JSON.stringify(expected)));
}

/** For what a backend gives no event for. */
export async function until(what: string, check: () => boolean | Promise<boolean>): Promise<void> {
  const deadline = performance.now() + 20_000;
  while (!(await check())) {
    assert(performance.now() < deadline, `Gave up waiting until ${what}.`);
    await setTimeout(10);
  }
}

/** Checks that a time lies `offset` after some moment between `before` and now, on the store's clock. */
export async function assertSince(store: Store, before: number, time: number | null, offset = 0): Promise<void> {
  const after = await store.now();
  assert(time !== null && Number.isInteger(time), `${time} is not a whole time.`);
  assert(before <= time - offset && time - offset <= after, `${time - offset} is not within ${before}..${after}.`);
}
