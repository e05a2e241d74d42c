/** What to do next, on standard error. */
import type { Flow } from '../engine/client/flow.js';
import type { JobData } from '../engine/data.js';
import type { Session } from './session.js';
import { someOf } from './text.js';
import { isOpenGate } from './views/snapshot.js';

/** Says so if a flow that has just been set going would wait for a worker that is not there. */
export async function warnIfUnserved(session: Session, flow: Flow): Promise<void> {
  if (flow.status !== 'running' && flow.status !== 'compensating') return;
  const workers = (await session.gush.workers()).filter(({ flowId }) => flowId === null || flowId === flow.id);
  if (workers.some(({ queues }) => queues === null)) return;
  const served = new Set(workers.flatMap(({ queues }) => queues));
  const jobs = await flow.jobs({ state: ['enqueued', 'waiting', 'pending'], limit: 100 });
  const queues = new Set(jobs.filter(({ kind }) => kind !== 'gate' && kind !== 'external').map(({ queue }) => queue));
  const unserved = [...queues].filter((queue) => !served.has(queue));
  if (unserved.length === 0) return;
  session.suggest(
    `No worker serves the queue${unserved.length > 1 ? 's' : ''} ${someOf(unserved)}. Start one`,
    'worker',
  );
}

const isUnserved = ({ reason }: JobData): boolean => reason?.startsWith('no worker serves') ?? false;

/** All that `suggestNext` would use of these jobs. */
export function worthAHint(jobs: JobData[]): JobData[] {
  return [isOpenGate, isUnserved].flatMap((test) => jobs.find(test) ?? []);
}

export function suggestNext(session: Session, flow: Flow, jobs: JobData[], resumeWith = 'start'): void {
  const failed = flow.error?.job;
  if (failed !== undefined) session.suggest('See the failure', 'show', flow, failed);
  if (flow.status === 'pending') session.suggest('Start it', 'start', flow);
  if (flow.status === 'stopped') session.suggest('Resume it', resumeWith, flow);
  if (flow.status === 'failed' || flow.status === 'cancelled') session.suggest('Run the rest again', 'retry', flow);
  const gate = jobs.find(isOpenGate);
  if (gate) session.suggest('Let it go on', 'approve', flow, gate.name);
  if (jobs.some(isUnserved)) session.suggest('Start a worker', 'worker');
}
