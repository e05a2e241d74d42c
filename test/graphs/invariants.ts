import { type Flow, FlowStateError, type Gush, type JobData, JobNotFoundError } from 'gush';
import { expect } from 'vitest';
import { CLASSES } from './plans.ts';

export function unlessRefused(error: unknown) {
  if (!(error instanceof FlowStateError || error instanceof JobNotFoundError)) throw error;
}

export function decide(flow: Flow, gate: string) {
  const decision = /(succeed|flake)$/.test(gate) ? flow.approve(gate, { data: 'yes' }) : flow.reject(gate);
  return decision.catch(unlessRefused);
}

/** Starts a worker on each, and decides every gate as it opens. Answers the decisions under way. */
export async function staff(gushes: Gush[]) {
  const decisions: Promise<unknown>[] = [];
  for (const gush of gushes) {
    gush.register(...CLASSES);
    gush.on('gate.opened', ({ flow, job }) => decisions.push(gush.find(flow.id).then((it) => decide(it, job.name))));
    await gush.worker({ concurrency: 3 });
  }
  return decisions;
}

/** Every job has settled, the counts say the same as the jobs, and no lease is left. */
export async function expectAtRest(gush: Gush, flow: Flow, jobs: JobData[]) {
  const counts: Record<string, number> = { total: jobs.length };
  for (const { state } of jobs) counts[state] = (counts[state] ?? 0) + 1;
  expect(flow.counts).toEqual(counts);
  expect(jobs.filter(({ state }) => ['pending', 'enqueued', 'running', 'waiting'].includes(state))).toEqual([]);
  if (flow.status === 'finished') expect(counts.cancelled).toBeUndefined();
  const leases = () => (gush as any).runtime.connection.store((store: any) => store.leasesOf([flow.id]));
  await expect.poll(leases, { timeout: 20_000, interval: 5 }).toEqual([]);
}
