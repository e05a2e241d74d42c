import { once } from 'node:events';
import { Worker as Thread } from 'node:worker_threads';
import type { BackendOptions, Target } from '../backend.js';
import { within } from '../timing.js';
import type { Runtime } from './runtime.js';
import { stuckAt } from './stuck.js';

export interface SidecarData {
  target: Target;
  options: BackendOptions;
  stuckAt: Float64Array;
}

const STOP_PATIENCE = 300;

/**
 * A thread with its own connection, which renews something in the store even while a job blocks the event loop. Its
 * first message says that it is ready, and null tells it to end.
 */
export class Sidecar {
  readonly thread: Thread;
  readonly ready: Promise<unknown>;

  constructor(runtime: Runtime, module: URL, data: object = {}) {
    const { target, options } = runtime.locate();
    const shared: SidecarData = { target, options: { ...options, poolSize: 1 }, stuckAt };
    // The application's preloads and loaders have no business in this thread.
    this.thread = new Thread(module, { workerData: { ...shared, ...data }, execArgv: [] });
    this.ready = Promise.race([once(this.thread, 'message'), once(this.thread, 'exit')]);
    // Whoever does not wait for it hears of a failure from the thread's own event.
    this.ready.catch(() => {});
  }

  async stop(): Promise<void> {
    this.thread.postMessage(null);
    await within(STOP_PATIENCE, once(this.thread, 'exit'));
    this.thread.unref();
  }
}
