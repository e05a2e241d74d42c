/** Turns the options of `gush.worker()` into a running worker. */
import { ValidationError } from '../errors.js';
import type { Runtime } from '../runtime/runtime.js';
import { checkArray, checkInteger, checkName, checkOptions, refuse } from '../values/check.js';
import { Worker } from '../worker/worker.js';
import { type Autoscale, autoscale, checkAutoscale } from './autoscale.js';

export interface WorkerOptions {
  /** Bounds within which its concurrency follows its queues' depth, in place of a fixed one. */
  autoscale?: Autoscale | undefined;
  concurrency?: number | undefined;
  /** Every queue, new ones too, if left out. */
  queues?: readonly string[] | undefined;
}

function checkQueues(given: unknown): string[] | null {
  if (given === undefined) return null;
  const names = checkArray(given, 'queues').map((name) => checkName(name, "A queue's name"));
  if (names.length === 0) refuse('queues', 'at least one name, or left out for every queue', given);
  return [...new Set(names)];
}

export async function startWorker(runtime: Runtime, options: WorkerOptions): Promise<Worker> {
  checkOptions(options, ['concurrency', 'queues', 'autoscale'], 'worker()');
  const bounds = options.autoscale === undefined ? undefined : checkAutoscale(options.autoscale);
  if (bounds && options.concurrency !== undefined)
    throw new ValidationError('A worker takes concurrency or autoscale, not both.');
  const { concurrency = bounds?.min ?? runtime.config.concurrency } = options;
  const worker = new Worker(runtime, {
    concurrency: checkInteger(concurrency, 'concurrency', 1),
    queues: checkQueues(options.queues),
    flowId: null,
  });
  await worker.start();
  if (bounds) autoscale(runtime, worker, bounds);
  return worker;
}
