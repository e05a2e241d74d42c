import { setMaxListeners } from 'node:events';
import { hostname } from 'node:os';
import type { NewLease } from '../backend.js';
import type { Host } from '../job/context.js';
import type { IsolatePool } from '../job/isolation.js';
import type { Assignment } from '../rules/assignment.js';
import type { Outcome } from '../rules/conclude.js';
import type { Presence } from '../runtime/presence.js';
import { ResourceScope } from '../runtime/resources.js';
import type { Runtime } from '../runtime/runtime.js';
import type { FlowView } from '../runtime/view.js';
import { uniqueId } from '../values/ids.js';
import type { Codec } from '../values/serializer.js';
import type { Attempt } from './attempt.js';
import { Bag } from './bag.js';
import { Heartbeat } from './heartbeat.js';
import { Pace } from './pace.js';
import { Slots } from './slots.js';
import { Views } from './views.js';

export interface Remit {
  concurrency: number;
  /** Null for every queue. */
  queues: string[] | null;
  /** The one flow of a `gush run`. */
  flowId: string | null;
}

/** How leases come to a worker, as far as a lease that it holds needs to know. */
export interface Intake {
  /** Whether a job put on this queue now would come straight back, and pass nothing over. */
  isNextInLine(queue: string): boolean;
  isPaused(queue: string): boolean;
  /** Makes a lease that is about to be opened this worker's, if it would come straight back. */
  claimAhead: (lease: NewLease) => boolean;
  /** Runs such a lease. Without a view, it may or may not have been stored. */
  adopt(lease: NewLease, flowId: string, view?: FlowView): void;
  onFreeSlot: () => void;
}

/** A standing complaint is repeated at most this often. */
const COMPLAINT_INTERVAL = 30_000;

/** What the leases of one worker share. */
export class Workshop {
  readonly id = uniqueId();
  /** How the worker is named in a job's record. */
  readonly address = `${hostname()}:${process.pid}`;
  readonly runtime: Runtime;
  readonly remit: Remit;
  readonly slots: Slots;
  readonly pace = new Pace();
  readonly views: Views;
  readonly resources: ResourceScope;
  readonly heartbeat: Heartbeat;
  readonly running = new Bag<Attempt>();
  /** The tokens of its claims, those still under way too. */
  readonly tokens = new Set<string>();
  readonly intake: Intake;
  /** It starts no more jobs. */
  isClosing = false;
  /** It has given up on storing anything more. */
  isClosed = false;
  /** Aborted when a closing worker no longer waits for its chores. */
  readonly choresEnd = new AbortController();
  readonly #startedAt: string;
  #isolates: IsolatePool | undefined;
  readonly #complaints = new Map<string, number>();

  constructor(runtime: Runtime, remit: Remit, intake: Intake) {
    this.intake = intake;
    setMaxListeners(0, this.choresEnd.signal);
    this.runtime = runtime;
    this.remit = remit;
    this.slots = new Slots(remit.concurrency, intake.onFreeSlot);
    this.views = new Views(runtime);
    this.resources = new ResourceScope(runtime.resources);
    this.heartbeat = new Heartbeat(runtime, this.id, () => this.#presence());
    this.#startedAt = new Date().toISOString();
  }

  noteStarted(attempt: Attempt): void {
    this.running.add(attempt);
    this.heartbeat.update();
  }

  noteEnded(attempt: Attempt): void {
    this.running.delete(attempt);
    this.heartbeat.update();
  }

  async runIsolated(assignment: Assignment, codec: Codec, host: Host, onReady: () => void): Promise<Outcome> {
    const { IsolatePool } = await import('../job/isolation.js');
    return (this.#isolates ??= new IsolatePool(this.runtime)).run(assignment, codec, host, onReady);
  }

  async closeIsolates(): Promise<void> {
    await this.#isolates?.close();
  }

  /** Warns of something that tends to repeat. */
  complain(message: string, error?: unknown): void {
    if (this.isClosed || performance.now() < (this.#complaints.get(message) ?? 0)) return;
    this.#complaints.set(message, performance.now() + COMPLAINT_INTERVAL);
    if (error === undefined) this.runtime.logger.warn({}, message);
    else this.runtime.warn(message, error);
  }

  #presence(): Presence {
    const { registry, config } = this.runtime;
    return {
      id: this.id,
      host: hostname(),
      pid: process.pid,
      ...this.remit,
      concurrency: this.slots.size,
      classes: registry.names,
      startedAt: this.#startedAt,
      lockDuration: config.lockDuration,
      running: this.running.items.map(({ flowId, node }) => ({
        flowId,
        job: node.name,
        class: node.class,
        queue: node.queue,
        startedAt: new Date(node.record.startedAt!).toISOString(),
      })),
    };
  }
}
