import { once } from 'node:events';
import { Worker as Thread } from 'node:worker_threads';
import type { BackendOptions, Target } from '../backend.js';
import { PRESENCE, type Presence } from '../runtime/presence.js';
import type { Runtime } from '../runtime/runtime.js';
import { within } from '../timing.js';
import { monotonic, Pulse } from './pulse.js';

export interface HeartbeatData {
  target: Target;
  options: BackendOptions;
  id: string;
  presence: string;
  cells: Pulse['cells'];
}

/** Changes to the list of running jobs are stored at most this often. */
const UPDATE_DELAY = 100;
const STOP_PATIENCE = 300;

/** Keeps a worker's presence from expiring. It beats on a thread of its own, since a job may block the event loop. */
export class Heartbeat {
  /** Called when the presence is back after it may have expired, and other workers may have taken the leases. */
  onLapse: (() => void) | undefined;
  readonly #runtime: Runtime;
  readonly #id: string;
  readonly #describe: () => Presence;
  readonly #deadlines = new Set<{ at: number }>();
  readonly #pulse: Pulse;
  #thread: Thread | undefined;
  #timer: NodeJS.Timeout | undefined;
  #presence = '';
  #isBeating = false;

  constructor(runtime: Runtime, id: string, describe: () => Presence) {
    this.#runtime = runtime;
    this.#id = id;
    this.#describe = describe;
    this.#pulse = new Pulse(runtime.config.lockDuration);
  }

  /** Whether a missing presence means a lost worker. After an outage the living need time to renew theirs. */
  get canJudgeOthers(): boolean {
    return !this.#thread || this.#pulse.isSteady;
  }

  /** Resolves once the worker is present. A backend that lives in this process needs no thread, and no expiry. */
  async start(isPrivate: boolean, isAfterOutage: boolean): Promise<void> {
    this.#presence = JSON.stringify(this.#describe());
    if (isPrivate) await this.#put(this.#presence);
    else {
      const thread = this.#spawn();
      await Promise.race([once(thread, 'message'), once(thread, 'exit')]);
    }
    if (isAfterOutage) this.#pulse.falter();
    this.#isBeating = isPrivate || this.#thread !== undefined;
  }

  /** Has what the worker is doing stored soon. */
  update(): void {
    if (this.#isBeating) this.#timer ??= setTimeout(this.#store, UPDATE_DELAY);
  }

  readonly #store = (): void => {
    this.#timer = undefined;
    const presence = JSON.stringify(this.#describe());
    if (presence === this.#presence) return;
    this.#presence = presence;
    if (this.#thread) this.#thread.postMessage(presence);
    else this.#put(presence).catch(() => {});
  };

  /** A job that blocks the event loop well past its timeout stops the beat, so that others take over. Answers the undo. */
  stopIfStuck(timeout: number): () => void {
    const deadline = { at: monotonic() + timeout + 2 * this.#runtime.config.lockDuration + 5000 };
    this.#deadlines.add(deadline);
    this.#pulse.stuckAt = Math.min(this.#pulse.stuckAt, deadline.at);
    return () => {
      this.#deadlines.delete(deadline);
      if (deadline.at !== this.#pulse.stuckAt) return;
      this.#pulse.stuckAt = [...this.#deadlines].reduce((earliest, { at }) => Math.min(earliest, at), Infinity);
    };
  }

  async stop(): Promise<void> {
    const thread = this.#thread;
    this.#isBeating = false;
    this.#thread = undefined;
    clearTimeout(this.#timer);
    // A thread deletes the entry itself, so that no beat of its own can come after.
    thread?.postMessage(null);
    await within(STOP_PATIENCE, thread ? once(thread, 'exit') : this.#put(null));
    thread?.unref();
  }

  #spawn(): Thread {
    const workerData: HeartbeatData = {
      ...this.#runtime.locate(),
      id: this.#id,
      presence: this.#presence,
      cells: this.#pulse.cells,
    };
    // The application's preloads and loaders have no business in this thread.
    const thread = new Thread(new URL('./heartbeat-thread.js', import.meta.url), { workerData, execArgv: [] });
    thread.on('message', () => this.onLapse?.());
    thread.on('error', (error) => {
      this.#runtime.warn('The heartbeat thread failed', error);
      if (this.#isBeating) setTimeout(() => this.#isBeating && this.#spawn(), UPDATE_DELAY).unref();
    });
    return (this.#thread = thread);
  }

  #put(value: string | null): Promise<boolean> {
    return this.#runtime.connection.store((store) => store.putEntry({ kind: PRESENCE, key: this.#id, value }));
  }
}
