/** A Redis that holds what the Ruby gem wrote. */
import { readFileSync } from 'node:fs';
import { afterAll, beforeAll, beforeEach } from 'vitest';
import { type DumpedKey, loadRedis, withRedis } from '../support/redis-dump.ts';
import { type RedisServer, startRedis } from '../support/redis.ts';

const fixture = (name: string) =>
  JSON.parse(readFileSync(new URL(`../fixtures/ruby/ruby-gush-4.2-${name}.json`, import.meta.url), 'utf8'));

export const DUMP: DumpedKey[] = fixture('redis');
/** What the gem itself reports of each flow. */
export const EXPECTED: any[] = fixture('expected');

export const idOf = (workflow: string): string => EXPECTED.find((flow) => flow.class === workflow).id;

/** Empty at the start of each test. */
export function gemRedis() {
  let server: RedisServer;
  beforeAll(async () => {
    server = await startRedis();
  });
  afterAll(() => server.stop());
  beforeEach(async () => {
    await withRedis(server.url, (redis) => redis.flushall());
  });
  return {
    get url() {
      return server.url;
    },
    load: (...dumps: DumpedKey[][]) => loadRedis(server.url, dumps.flat()),
  };
}

export const AT = 1_700_000_000;
export const SUCCEEDED = { enqueued_at: AT, started_at: AT + 1, finished_at: AT + 2 };
export const FAILED = { ...SUCCEEDED, failed_at: AT + 2 };

/** The keys of a made-up flow, with jobs by `Class|id`. */
export function gemFlow(id: string, jobs: Record<string, object>, fields: object = {}): DumpedKey[] {
  const workflow = { id, klass: 'Made', arguments: [], total: Object.keys(jobs).length, stopped: false, ...fields };
  return [
    { key: `gush.workflows.${id}`, type: 'string', value: JSON.stringify(workflow) },
    ...Object.entries(jobs).map(([name, job]) => {
      const [klass, jobId] = name.split('|') as [string, string];
      const record = JSON.stringify({ id: jobId, klass, incoming: [], outgoing: [], params: {}, ...job });
      return { key: `gush.jobs.${id}.${klass}`, type: 'hash', value: { [jobId]: record } };
    }),
  ];
}
