import { setTimeout as sleep } from 'node:timers/promises';
import type { IQueueBackend, JobJson } from 'bullmq';
import type { ForeignAddress, ForeignJob, ForeignQueues } from '../../engine/backend.js';
import { within } from '../../engine/timing.js';
import type { Driver } from './driver.js';

export interface ForeignLine {
  backend: IQueueBackend;
  close: () => Promise<void>;
}

export interface ForeignDriver extends Pick<Driver, 'guard'> {
  /** A line for reading events has a connection that may block. */
  open(address: ForeignAddress, isForEvents: boolean): Promise<ForeignLine>;
}

/** What BullMQ's `isFinished` answers. */
const STATUS = { missing: -1, pending: 0, completed: 1 };
const ENDINGS = new Set(['completed', 'failed', 'removed']);
const EVENTS_WAIT = 2000;
const RETRY_DELAY = 1000;

/** Other people's BullMQ queues on the same server. Nothing of a queue is changed but the jobs that gush adds. */
export class BullForeignQueues implements ForeignQueues {
  readonly #driver: ForeignDriver;
  readonly #lines = new Map<string, Promise<ForeignLine>>();

  constructor(driver: ForeignDriver) {
    this.#driver = driver;
  }

  async add(address: ForeignAddress, id: string, name: string, data: string): Promise<void> {
    // Left unset, the other worker's own settings would erase the result.
    const opts = { jobId: id, removeOnComplete: false, removeOnFail: false };
    const job = { id, name, data, opts, timestamp: Date.now() } as JobJson;
    await this.#call(address, (backend) => backend.addJob(job, id));
  }

  read(address: ForeignAddress, id: string): Promise<ForeignJob | null> {
    return this.#call(address, async (backend): Promise<ForeignJob | null> => {
      const status = await backend.isFinished(id, false);
      if (status === STATUS.pending) return { is: 'pending' };
      const job = status === STATUS.missing ? undefined : await backend.getJobData(id);
      if (!job) return null;
      const at = job.finishedOn ?? job.timestamp;
      if (status === STATUS.completed) return { is: 'completed', at, value: job.returnvalue || 'null' };
      const stack = (JSON.parse(job.stacktrace || '[]') as string[]).at(-1);
      return { is: 'failed', at, reason: job.failedReason, stack };
    });
  }

  async remove(address: ForeignAddress, id: string): Promise<void> {
    await this.#call(address, (backend) => backend.remove(id, false));
  }

  async watch(address: ForeignAddress, onEnd: (id: string) => void, signal: AbortSignal): Promise<void> {
    while (!signal.aborted) {
      await this.#follow(address, onEnd, signal).catch(() => {});
      await sleep(RETRY_DELAY, undefined, { signal }).catch(() => {});
    }
  }

  async close(): Promise<void> {
    await within(200, Promise.allSettled([...this.#lines.values()].map(async (open) => (await open).close())));
  }

  async #follow(address: ForeignAddress, onEnd: (id: string) => void, signal: AbortSignal): Promise<void> {
    const line = await this.#driver.open(address, true);
    const close = (): void => void line.close().catch(() => {});
    signal.addEventListener('abort', close);
    try {
      for (let cursor = '$'; !signal.aborted;) {
        for (const [id, fields] of (await line.backend.readEvents(cursor, EVENTS_WAIT))?.[0]?.[1] ?? []) {
          cursor = id;
          const field = (name: string): string => fields[fields.indexOf(name) + 1]!;
          if (ENDINGS.has(field('event'))) onEnd(field('jobId'));
        }
      }
    } finally {
      signal.removeEventListener('abort', close);
      close();
    }
  }

  #call<T>(address: ForeignAddress, call: (backend: IQueueBackend) => Promise<T>): Promise<T> {
    return this.#driver.guard(async () => {
      const key = JSON.stringify(address);
      let open = this.#lines.get(key);
      if (!open) {
        this.#lines.set(key, (open = this.#driver.open(address, false)));
        open.catch(() => this.#lines.delete(key));
      }
      return call((await open).backend);
    });
  }
}
