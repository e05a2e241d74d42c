import { PRESENCE, type Presence } from '../runtime/presence.js';
import type { Runtime } from '../runtime/runtime.js';
import { Sidecar } from '../runtime/sidecar.js';
import { within } from '../timing.js';
import { Pulse } from './pulse.js';

export interface HeartbeatData {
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
  readonly #pulse: Pulse;
  #sidecar: Sidecar | undefined;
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
    return !this.#sidecar || this.#pulse.isSteady;
  }

  /** Resolves once the worker is present. A backend that lives in this process needs no thread, and no expiry. */
  async start(isPrivate: boolean, isAfterOutage: boolean): Promise<void> {
    this.#presence = JSON.stringify(this.#describe());
    if (isPrivate) await this.#put(this.#presence);
    else await this.#spawn().ready;
    if (isAfterOutage) this.#pulse.falter();
    this.#isBeating = isPrivate || this.#sidecar !== undefined;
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
    if (this.#sidecar) this.#sidecar.thread.postMessage(presence);
    else this.#put(presence).catch(() => {});
  };

  async stop(): Promise<void> {
    const sidecar = this.#sidecar;
    this.#isBeating = false;
    this.#sidecar = undefined;
    clearTimeout(this.#timer);
    // A thread deletes the entry itself, so that no beat of its own can come after.
    await (sidecar ? sidecar.stop() : within(STOP_PATIENCE, this.#put(null)));
  }

  #spawn(): Sidecar {
    const data: HeartbeatData = { id: this.#id, presence: this.#presence, cells: this.#pulse.cells };
    const sidecar = new Sidecar(this.#runtime, new URL('./heartbeat-thread.js', import.meta.url), data);
    sidecar.thread.on('message', () => this.onLapse?.());
    sidecar.thread.on('error', (error) => {
      this.#runtime.warn('The heartbeat thread failed', error);
      if (this.#isBeating) setTimeout(() => this.#isBeating && this.#spawn(), UPDATE_DELAY).unref();
    });
    return (this.#sidecar = sidecar);
  }

  #put(value: string | null): Promise<boolean> {
    return this.#runtime.connection.store((store) => store.putEntry({ kind: PRESENCE, key: this.#id, value }));
  }
}
