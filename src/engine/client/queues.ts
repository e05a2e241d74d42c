import { setTimeout as sleep } from 'node:timers/promises';
import type { QueueData, Stats } from '../data.js';
import { countsByQueue, countsOf } from '../runtime/counts.js';
import { PAUSED, readPaused } from '../runtime/paused.js';
import { readWorkers, serves } from '../runtime/presence.js';
import type { Runtime } from '../runtime/runtime.js';
import { FLOW_STATUSES } from '../states.js';

/** Workers have heard of a pause by then, and leases that were carrying on have ended their slice. */
const PAUSE_TAKES = 150;

export class QueueHandle {
  readonly name: string;
  readonly #runtime: Runtime;

  /** @internal */
  constructor(runtime: Runtime, name: string) {
    this.#runtime = runtime;
    this.name = name;
  }

  /** No worker takes more from it. Jobs that are running end, and new ones wait. */
  pause(): Promise<void> {
    return this.#setPaused(true);
  }

  resume(): Promise<void> {
    return this.#setPaused(false);
  }

  async isPaused(): Promise<boolean> {
    return (await this.#runtime.connection.queue((queue) => queue.arePaused([this.name])))[0]!;
  }

  async stats(): Promise<QueueData> {
    return (await readQueues(this.#runtime, this.name))[0]!;
  }

  async #setPaused(isPaused: boolean): Promise<void> {
    const { connection, notices } = this.#runtime;
    await connection.store((store) =>
      store.putEntry({ kind: PAUSED, key: this.name, value: isPaused ? 'true' : null }),
    );
    await connection.queue((queue) => queue.setPaused(this.name, isPaused));
    await Promise.all([notices.publish('queues'), isPaused ? sleep(PAUSE_TAKES) : notices.publish('work')]);
  }
}

export async function readQueues(runtime: Runtime, only?: string): Promise<QueueData[]> {
  const [tally, workers, paused] = await Promise.all([
    runtime.connection.store((store) => store.tally()),
    readWorkers(runtime),
    readPaused(runtime),
  ]);
  const counts = countsByQueue(tally);
  const known = [
    runtime.config.queue,
    ...counts.keys(),
    ...paused,
    ...workers.flatMap((worker) => worker.queues ?? []),
  ];
  return (only === undefined ? [...new Set(known)].sort() : [only]).map((name) => ({
    name,
    paused: paused.has(name),
    depth: counts.get(name)?.enqueued ?? 0,
    counts: counts.get(name) ?? { total: 0 },
    workers: workers.filter((worker) => serves(worker, name)).length,
  }));
}

export async function readStats(runtime: Runtime): Promise<Stats> {
  const { connection } = runtime;
  const [queues, workers, tally, byStatus] = await Promise.all([
    readQueues(runtime),
    readWorkers(runtime),
    connection.store((store) => store.tally()),
    Promise.all(FLOW_STATUSES.map((status) => connection.store((store) => store.countFlows({ statuses: [status] })))),
  ]);
  const flows = {
    total: byStatus.reduce((sum, count) => sum + count),
    ...Object.fromEntries(FLOW_STATUSES.map((status, at) => [status, byStatus[at]])),
  };
  return { flows: flows as Stats['flows'], jobs: countsOf(tally), queues, workers: workers.length };
}
