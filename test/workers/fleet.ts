import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Flow } from 'gush';
import { onTestFinished, vi } from 'vitest';
import type { TestBackend } from '../support/backends.ts';
import { Child, type Report } from '../support/child.ts';
import { openSqlite } from '../support/raw.ts';
import { Graph } from './Gushfile.js';

/** Short enough for quick tests, and long enough for a loaded machine to keep. */
export const LOCK = 1500;

export const until = <T>(check: () => T | Promise<T>) => vi.waitUntil(check, { timeout: 45_000, interval: 10 });

export function named(count: number, prefix: string, options: object = {}) {
  return Object.fromEntries(Array.from({ length: count }, (_, at) => [`${prefix}${at}`, options]));
}

export async function outcomesOf(flow: Flow, job: string) {
  return (await flow.job(job)).history.map(({ outcome }) => outcome);
}

/** Processes on the test's namespace, a client, and what the processes report. All end with the test. */
export function fleetOn(backend: TestBackend) {
  const lockDuration = `${LOCK}ms`;
  const gush = backend.gush({ lockDuration });
  const folder = mkdtempSync(join(tmpdir(), 'gush-fleet-'));
  const children: Child[] = [];
  const reports: Report[] = [];
  onTestFinished(async () => {
    await Promise.all(children.map((child) => child.kill()));
    rmSync(folder, { recursive: true });
  });
  const adopt = (child: Child) => {
    children.push(child.on('report', (report) => reports.push(report)));
    return child;
  };
  const spawn = (settings: object = {}) => {
    const all = { url: backend.url, namespace: backend.namespace, lockDuration, ...settings };
    return adopt(new Child(new URL('process.js', import.meta.url), [JSON.stringify(all)]));
  };
  const heard = (is: string, job?: string) => reports.filter((one) => one.is === is && (!job || one.job === job));
  const optionsFor = (jobs: object) => ({ args: [jobs] as [object], globals: { folder } });
  return {
    gush,
    adopt,
    spawn,
    heard,
    optionsFor,
    async worker({ queues, ...settings }: Record<string, unknown> = {}) {
      const child = spawn(settings);
      await child.call('work', { queues });
      return child;
    },
    create: (jobs: object) => gush.create(Graph, optionsFor(jobs)),
    start: (jobs: object) => gush.start(Graph, optionsFor(jobs)),
    runs: (job?: string) => heard('ran', job),
    /** The process in which the job runs for the nth time, once it does. */
    async runnerOf(job: string, nth = 1) {
      const { pid } = await until(() => heard('ran', job)[nth - 1]);
      return children.find((child) => child.pid === pid)!;
    },
    /** Lets the jobs go on that wait or block for this name. */
    release: (name: string) => writeFileSync(join(folder, name), ''),
    /** A process frozen inside a SQLite transaction would hold up all others, so that moment is avoided. */
    async freeze(child: Child) {
      child.signal('SIGSTOP');
      if (backend.name !== 'sqlite') return;
      const db = openSqlite(backend.url, 200);
      await vi.waitFor(
        () => {
          try {
            db.exec('BEGIN IMMEDIATE; COMMIT');
          } catch (error) {
            child.signal('SIGCONT');
            setTimeout(() => child.signal('SIGSTOP'), 20);
            throw error;
          }
        },
        { timeout: 30_000, interval: 200 },
      );
      db.close();
    },
  };
}
