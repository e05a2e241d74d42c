import { randomUUID } from 'node:crypto';
import type { IQueueBackend, JobJson, MinimalJob } from 'bullmq';
import type { Delivery, Taken } from '../../engine/backend.js';
import type { Doorbell, Driver } from './driver.js';

/** BullMQ's priorities begin at 1, and a job without one goes before them all. */
const PRIORITY_OFFSET = 1_000_001;
const ADD_AT_ONCE = 500;
/** Nobody reads BullMQ's event stream, but it cannot be switched off. */
const EVENTS_KEPT = 10;

/** A job's id is part of its key, where a bare `meta` or `wait` would collide with the queue's own keys. */
const JOB_PREFIX = 'd-';

/** One BullMQ queue, in which each job is a delivery and holds its lease ids. */
export class Lane {
  readonly #driver: Driver;
  readonly #backend: IQueueBackend;
  readonly #name: string;
  #eventsCapped = false;
  #hasFound = false;

  constructor(driver: Driver, backend: IQueueBackend, name: string) {
    this.#driver = driver;
    this.#backend = backend;
    this.#name = name;
    // Each call reports its own failure; without a listener BullMQ would throw or print.
    backend.on('error', () => {});
  }

  async add(deliveries: Delivery[]): Promise<void> {
    if (!this.#eventsCapped) {
      await this.#driver.guard(() => this.#backend.setQueueMeta({ 'opts.maxLenEvents': EVENTS_KEPT }));
      this.#eventsCapped = true;
    }
    for (let from = 0; from < deliveries.length; from += ADD_AT_ONCE) {
      const entries = deliveries.slice(from, from + ADD_AT_ONCE).map(toEntry);
      const only = entries.length === 1 ? entries[0] : undefined;
      // A lone job skips the cost of a pipeline, which shows in the latency of an idle system.
      await this.#driver.guard<unknown>(() =>
        only ? this.#backend.addJob(only.job, only.jobId) : this.#backend.addJobs(entries),
      );
    }
  }

  /** One that has been taken does not count: its taker may be dead, and a needless second offer is harmless. */
  async has(id: string): Promise<boolean> {
    const state = await this.#driver.guard(() => this.#backend.getState(JOB_PREFIX + id));
    return state === 'prioritized' || state === 'waiting';
  }

  /** Not atomic, and need not be: a lost race leaves a deleted lease on offer, which no claim accepts. */
  withdraw(id: string, leases: string[]): Promise<void> {
    return this.#unlessGone(async () => {
      const job = await this.#backend.getJobData(JOB_PREFIX + id);
      if (!job) return;
      const withdrawn = new Set(leases);
      const rest = leasesIn(job).filter((lease) => !withdrawn.has(lease));
      if (rest.length > 0) await this.#backend.updateData(handleOf(JOB_PREFIX + id), rest);
      else await this.#backend.remove(JOB_PREFIX + id, false);
    });
  }

  /** If the reply is lost, the job stays locked until `requeueStalled` finds it. */
  async take(): Promise<Taken | null> {
    const token = randomUUID();
    // BullMQ leaves a wake-up behind each job that it hands out. If there is more, this take leaves another.
    if (this.#hasFound) this.#driver.hush?.(this.#backend).catch(() => {});
    const [job, jobId] = (await this.#driver.guard(() => this.#backend.moveToActive(token))) as [JobJson?, string?];
    this.#hasFound = Boolean(job);
    if (!job || !jobId) return null;
    return {
      id: jobId.slice(JOB_PREFIX.length),
      leases: leasesIn(job),
      finish: (rest) => this.#unlessGone(() => this.#finish(jobId, token, rest)),
    };
  }

  async #finish(jobId: string, token: string, rest: string[]): Promise<unknown> {
    if (rest.length === 0) return this.#backend.moveToCompleted(handleOf(jobId), null, true, token, false);
    await this.#backend.updateData(handleOf(jobId), rest);
    await this.#backend.moveJobFromActiveToWait(jobId, token);
    // BullMQ wakes nobody for a job with a priority that comes back.
    return this.#driver.passOn(this.#backend, this.#name);
  }

  setPaused(paused: boolean): Promise<void> {
    return this.#driver.guard(() => this.#backend.pause(paused));
  }

  isPaused(): Promise<boolean> {
    return this.#driver.guard(() => this.#backend.hasQueueMetaField('paused'));
  }

  async requeueStalled(): Promise<void> {
    await this.#driver.guard(() => this.#backend.moveStalledJobsToWait());
  }

  async passOn(): Promise<void> {
    await this.#driver.guard(() => this.#driver.passOn(this.#backend, this.#name));
  }

  doorbell(): Doorbell {
    return this.#driver.doorbell(this.#backend, this.#name);
  }

  close(): Promise<void> {
    return this.#backend.close(true);
  }

  /** BullMQ gives a negative code when the job or its lock is gone: it was finished already, or is on offer again. */
  #unlessGone(call: () => Promise<unknown>): Promise<void> {
    return this.#driver.guard(async () => {
      try {
        await call();
      } catch (error) {
        const { code } = error as { code?: unknown };
        if (typeof code !== 'number' || code >= 0) throw error;
      }
    });
  }
}

function toEntry({ id, priority, leases }: Delivery): { job: JobJson; jobId: string } {
  const jobId = JOB_PREFIX + id;
  const opts = { priority: priority + PRIORITY_OFFSET };
  return { jobId, job: { id: jobId, name: 'd', data: JSON.stringify(leases), opts, timestamp: Date.now() } as JobJson };
}

/** A job whose keys were deleted from under the queue has no data. */
function leasesIn(job: JobJson): string[] {
  const data: unknown = JSON.parse(job.data);
  return Array.isArray(data) ? (data as string[]) : [];
}

/** BullMQ's backends read no more of a job than this. */
function handleOf(id: string): MinimalJob {
  return { id, opts: {} } as MinimalJob;
}
