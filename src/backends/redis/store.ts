import {
  type Amendment,
  type Claim,
  type Claimed,
  type Entry,
  type EntryChange,
  type Finding,
  type FlowFilter,
  type FlowPage,
  type FlowRow,
  FORMAT_VERSION,
  type JobFilter,
  type JobRow,
  type JobScan,
  type LeaseRow,
  SMALL_FLOW,
  type Store,
  type Tally,
  type Verdict,
  type Write,
} from '../../engine/backend.js';
import { FLOW_STATUSES } from '../../engine/states.js';
import type { Keyspace } from './keyspace.js';
import type { Notices } from './notices.js';
import { compareBytes, packNullable, packTime, type Reply } from './rows.js';
import { scanJobs } from './scan.js';
import { diagnose } from './server.js';
import { applyWrites } from './writer.js';

/** How many flows, leases or entries one script call takes on. */
const AT_ONCE = 500;
const JOBS_AT_ONCE = 1000;
const LOWEST = `${Number.MIN_SAFE_INTEGER}`;

export class RedisStore implements Store {
  readonly #keyspace: Keyspace;
  readonly #notices: Notices;
  #formatAtOpen: number;

  constructor(keyspace: Keyspace, notices: Notices, formatAtOpen: number) {
    this.#keyspace = keyspace;
    this.#notices = notices;
    this.#formatAtOpen = formatAtOpen;
  }

  async now(): Promise<number> {
    return Number((await this.#keyspace.run('now', [])).text());
  }

  write(writes: Write[]): Promise<Verdict[]> {
    return applyWrites(this.#keyspace, writes);
  }

  readFlows(ids: string[]): Promise<(FlowRow | null)[]> {
    return this.#keyspace.runEach(
      'read-flows',
      ids,
      AT_ONCE,
      (some) => some,
      (reply) => reply.flow(),
    );
  }

  matchFlows(prefix: string, limit: number): Promise<string[]> {
    // No UTF-8 text holds the byte 255.
    const end = Buffer.concat([Buffer.from(`(${prefix}`), Buffer.of(255)]);
    const key = `${this.#keyspace.prefix}ids`;
    return this.#keyspace.call((client) => client.zrangebylex(key, `[${prefix}`, end, 'LIMIT', 0, limit));
  }

  listFlows(filter: FlowFilter, page: FlowPage): Promise<FlowRow[]> {
    return this.#list(boundsOf(filter), setsOf(filter), page);
  }

  async countFlows(filter: FlowFilter): Promise<number> {
    return Number((await this.#keyspace.run('count-flows', [...boundsOf(filter), ...setsOf(filter)])).text());
  }

  expiredFlows(offset: number, limit: number): Promise<FlowRow[]> {
    return this.#list([LOWEST, 'now'], ['expiry'], { offset, limit, order: 'asc' });
  }

  async #list(bounds: string[], sets: string[], { offset, limit, order }: FlowPage): Promise<FlowRow[]> {
    // By id, since a flow created between two calls shifts the rest.
    const flows = new Map<string, FlowRow>();
    for (let read = 0; read < limit;) {
      const size = Math.min(limit - read, AT_ONCE);
      const reply = await this.#keyspace.run('list-flows', [...bounds, `${offset + read}`, `${size}`, order, ...sets]);
      const cut = reply.text() !== '';
      const page = reply.rest(() => reply.flow());
      for (const flow of page) if (flow) flows.set(flow.id, flow);
      if (page.length < size && !cut) break;
      read += page.length;
    }
    return [...flows.values()];
  }

  async tally(): Promise<Tally> {
    const counts = await this.#keyspace.call((client) => client.hgetall(`${this.#keyspace.prefix}tally`));
    return Object.fromEntries(Object.entries(counts).map(([key, count]) => [key, Number(count)]));
  }

  async readJobs(flow: string, indexes: number[], { outputs }: { outputs: boolean }): Promise<JobRow[]> {
    const jobs = await this.#readEach(flow, outputs ? 'outputs' : 'jobs', indexes, (reply) => reply.job(outputs));
    return jobs.filter((job) => job !== null);
  }

  readLogs(flow: string, indexes: number[]): Promise<(string | null)[]> {
    return this.#readEach(flow, 'logs', indexes, (reply) => reply.nullable());
  }

  #readEach<T>(flow: string, what: string, indexes: number[], read: (reply: Reply) => T): Promise<T[]> {
    return this.#keyspace.runEach(
      'read-jobs',
      indexes,
      JOBS_AT_ONCE,
      (some) => [flow, what, ...some.map(String)],
      read,
    );
  }

  scanJobs(filter: JobFilter, cursor: string | null, limit: number): Promise<JobScan> {
    return scanJobs(this.#keyspace, filter, cursor, limit);
  }

  claim(claims: Claim[]): Promise<(Claimed | null)[]> {
    const toArgs = (some: Claim[]): string[] => {
      const args = [`${SMALL_FLOW}`];
      for (const { id, delivery, holder, token, checkAt } of some) {
        args.push(id, packNullable(delivery), packNullable(holder), packNullable(token), packTime(checkAt));
      }
      return args;
    };
    // A reply carries each flow once, however many of its leases are claimed.
    const pictures = new Map<string, Omit<Claimed, 'lease'>>();
    return this.#keyspace.runEach('claim', claims, AT_ONCE / 2, toArgs, (reply) => {
      const outcome = reply.text();
      if (outcome === '') return null;
      const lease = reply.lease();
      if (outcome === 'new') {
        const flow = reply.flow();
        const jobs: JobRow[] = [];
        for (let job = flow && reply.job(); job; job = reply.job()) jobs.push(job);
        pictures.set(lease.flow, { flow, jobs });
      }
      return { lease, ...pictures.get(lease.flow)! };
    });
  }

  amendLeases(amendments: Amendment[]): Promise<boolean[]> {
    const toArgs = ({ id, from, to }: Amendment): string[] => [
      id,
      ...[from.token, from.delivery, to.token, to.delivery, to.holder].map(packNullable),
      packTime(to.checkAt),
    ];
    const read = (reply: Reply): boolean => reply.text() !== '';
    return this.#keyspace.runEach('amend-leases', amendments, AT_ONCE, (some) => some.flatMap(toArgs), read);
  }

  async leasesOf(flows: string[]): Promise<LeaseRow[]> {
    // By id, since a scan may give a lease twice.
    const byFlow = new Map(flows.map((flow) => [flow, new Map<string, LeaseRow>()]));
    for (let done = 0, cursor = '0'; done < flows.length;) {
      const reply = await this.#keyspace.run('leases-of', [cursor, ...flows.slice(done, done + AT_ONCE)]);
      done += Number(reply.text());
      cursor = reply.text();
      for (const lease of reply.rest(() => reply.lease())) byFlow.get(lease.flow)!.set(lease.id, lease);
    }
    return [...byFlow.values()].flatMap((leases) => [...leases.values()].sort((a, b) => compareBytes(a.id, b.id)));
  }

  async dueLeases(limit: number, postpone: number): Promise<{ leases: LeaseRow[]; next: number | null; now: number }> {
    const reply = await this.#keyspace.run('due-leases', [`${limit}`, `${postpone}`]);
    return { now: Number(reply.text()), next: reply.time(), leases: reply.rest(() => reply.lease()) };
  }

  async readEntries(kind: string, keys?: string[]): Promise<Entry[]> {
    const wanted = [...new Set(keys)];
    const entries: Entry[] = [];
    for (let from = 0; from < (keys ? wanted.length : 1); from += AT_ONCE) {
      const reply = await this.#keyspace.run('read-entries', [kind, ...wanted.slice(from, from + AT_ONCE)]);
      reply.text();
      while (!reply.ended) entries.push({ key: reply.text(), value: reply.nullable()!, expiresAt: reply.time() });
    }
    return entries.sort((a, b) => compareBytes(a.key, b.key));
  }

  async putEntry({ kind, key, value, ttl, expect }: EntryChange): Promise<boolean> {
    const args = [kind, key, packNullable(value), packTime(ttl ?? null)];
    if (expect !== undefined) args.push(packNullable(expect));
    // A full Redis must not cost a live worker its presence or its locks.
    const evenIfFull = value === null || ttl !== undefined;
    return (await this.#keyspace.run('put-entry', args, evenIfFull)).text() !== '';
  }

  async publish(notice: string): Promise<void> {
    await this.#keyspace.call((client) => client.publish(this.#keyspace.channel, notice));
  }

  subscribe(listener: (notice: string | null) => void): Promise<() => void> {
    return this.#notices.subscribe(listener);
  }

  /** Format 1 is the first, so there is nothing to convert. */
  async migrate(): Promise<{ from: number; to: number }> {
    await this.#keyspace.call((client) => client.set(`${this.#keyspace.prefix}format`, FORMAT_VERSION));
    const from = this.#formatAtOpen;
    this.#formatAtOpen = FORMAT_VERSION;
    return { from, to: FORMAT_VERSION };
  }

  diagnose(): Promise<Finding[]> {
    return diagnose(this.#keyspace);
  }
}

function setsOf({ statuses, name }: FlowFilter): string[] {
  return [...new Set(statuses ?? FLOW_STATUSES)].map((status) =>
    name === undefined ? `status:${status}` : `named:${status}:${name}`,
  );
}

/** The lowest and the highest position, both inclusive. */
function boundsOf({ since = -Infinity, until = Infinity }: FlowFilter): string[] {
  return [Math.ceil(since), Math.ceil(until) - 1].map(
    (bound) => `${Math.min(Math.max(bound, Number.MIN_SAFE_INTEGER), Number.MAX_SAFE_INTEGER)}`,
  );
}
