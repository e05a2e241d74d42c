import { monitorEventLoopDelay } from 'node:perf_hooks';
import type { Runtime } from '../runtime/runtime.js';
import { checkInteger, checkOptions } from '../values/check.js';
import type { Worker } from '../worker/worker.js';
import { readQueues } from './queues.js';

export interface Autoscale {
  min: number;
  max: number;
}

export interface Load {
  concurrency: number;
  running: number;
  /** This worker's share of the jobs that wait on its queues. */
  depth: number;
  /** The event loop's longest delay since the last look, in milliseconds. */
  lag: number;
}

const INTERVAL = 500;
/** Past this lag, more jobs at once would only slow each other. */
const LAG = { toHold: 100, toBackOff: 200 };

export function checkAutoscale(given: unknown): Autoscale {
  const { min, max } = checkOptions(given, ['min', 'max'], 'autoscale');
  const least = checkInteger(min, 'min of autoscale', 1);
  return { min: least, max: checkInteger(max, 'max of autoscale', least) };
}

/** Doubles while jobs wait, shrinks gently when they do not, and halves when the event loop lags. */
export function nextConcurrency({ min, max }: Autoscale, { concurrency, running, depth, lag }: Load): number {
  const ceiling = lag > LAG.toBackOff ? Math.floor(concurrency / 2) : concurrency * (lag > LAG.toHold ? 1 : 2);
  const wanted = Math.max(running + depth, Math.floor(concurrency * 0.75));
  return Math.max(min, Math.min(wanted, ceiling, max));
}

/** Steers a worker's concurrency until it closes. */
export function autoscale(runtime: Runtime, worker: Worker, bounds: Autoscale): void {
  const delays = monitorEventLoopDelay({ resolution: 20 });
  const look = async (): Promise<void> => {
    if (!runtime.workers.has(worker.id)) return void delays.disable();
    // With the backend out of reach there is nothing to follow, and the worker reports that itself.
    const queues = worker.isUp ? await readQueues(runtime).catch(() => []) : [];
    const served = queues.filter(({ name, paused }) => !paused && (worker.queues?.includes(name) ?? true));
    const depth = Math.ceil(served.reduce((sum, queue) => sum + queue.depth / Math.max(1, queue.workers), 0));
    const load = { concurrency: worker.concurrency, running: worker.running, depth, lag: Math.round(delays.max / 1e6) };
    const concurrency = nextConcurrency(bounds, load);
    if (concurrency !== load.concurrency) runtime.logger.info({ ...load, concurrency }, 'concurrency changed');
    worker.concurrency = concurrency;
    delays.reset();
    timer.refresh();
  };
  const timer = setTimeout(() => void look(), INTERVAL).unref();
  delays.enable();
}
