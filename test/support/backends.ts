import { randomUUID } from 'node:crypto';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Gush, type Settings } from 'gush';
import { afterAll, beforeAll, describe, onTestFinished } from 'vitest';
import { startPostgres } from './postgres.ts';
import { startRedis } from './redis.ts';

export const BACKENDS = ['sqlite', 'redis', 'postgres'] as const;
export type BackendName = (typeof BACKENDS)[number];

export interface Server {
  url: string;
  stop(): Promise<void>;
}

export async function startBackend(name: BackendName): Promise<Server> {
  if (name === 'redis') return startRedis();
  if (name === 'postgres') return startPostgres({ max_connections: 300 });
  const folder = mkdtempSync(join(tmpdir(), 'gush-sqlite-'));
  return {
    url: `sqlite:${join(folder, 'gush.db')}`,
    stop: async () => rmSync(folder, { recursive: true, force: true }),
  };
}

export interface TestBackend {
  name: BackendName;
  readonly url: string;
  /** The running test's own namespace. */
  readonly namespace: string;
  /** A Gush in that namespace, closed when the test ends. */
  gush(settings?: Settings): Gush;
}

/** Declares the tests once for each backend, each with a real server. `-t sqlite` runs one backend's. */
export function onEachBackend(declare: (backend: TestBackend) => void, names: readonly BackendName[] = BACKENDS) {
  describe.each(names)('on %s', (name) => {
    let server: Server;
    let namespace: string | undefined;
    beforeAll(async () => {
      server = await startBackend(name);
    });
    afterAll(() => server.stop());
    const backend: TestBackend = {
      name,
      get url() {
        return server.url;
      },
      get namespace() {
        if (!namespace) onTestFinished(() => void (namespace = undefined));
        return (namespace ??= `t${randomUUID().slice(0, 8)}`);
      },
      gush(settings) {
        const gush = new Gush({
          url: server.url,
          namespace: backend.namespace,
          logger: 'silent',
          shutdownGrace: '1s',
          ...settings,
        });
        onTestFinished(() => gush.close());
        return gush;
      },
    };
    declare(backend);
  });
}

/** For what no backend has a say in. */
export function memoryGush(settings?: Settings) {
  const gush = new Gush({ url: 'sqlite::memory:', logger: 'silent', shutdownGrace: '1s', ...settings });
  onTestFinished(() => gush.close());
  return gush;
}

/** A promise with its resolver, for a test and a job to signal each other. */
export function latch<T = void>() {
  let open!: (value: T) => void;
  const opened = new Promise<T>((resolve) => (open = resolve));
  return { open, opened };
}
