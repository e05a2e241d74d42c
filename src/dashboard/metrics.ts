/** Prometheus text, and the health probe. */
import type { Context } from 'hono';
import { BINS, OUTCOMES, type Sums } from '../engine/activity/ledger.js';
import { readTotals } from '../engine/activity/read.js';
import { FLOW_STATUSES, JOB_STATES } from '../engine/states.js';
import type { Worker } from '../index.js';
import type { Readings } from './readings.js';

type Sample = [labels: Record<string, string>, value: number, suffix?: string];
type Family = [name: string, type: 'gauge' | 'counter' | 'histogram', help: string, samples: Sample[]];

function print([name, type, help, samples]: Family): string {
  const escape = (text: string): string => text.replace(/[\\"]/g, '\\$&').replaceAll('\n', '\\n');
  const lines = samples.map(([labels, value, suffix = '']) => {
    const pairs = Object.entries(labels).map(([label, text]) => `${label}="${escape(text)}"`);
    return `gush_${name}${suffix}${pairs.length > 0 ? `{${pairs.join(',')}}` : ''} ${value}\n`;
  });
  return `# HELP gush_${name} ${help}\n# TYPE gush_${name} ${type}\n${lines.join('')}`;
}

function histogramOf({ queue, class: name, bins, totalMs }: Sums): Sample[] {
  const labels = { queue, class: name };
  let count = 0;
  const buckets = bins.map((inBin, at): Sample => {
    const le = at < BINS.length ? String(BINS[at]! / 1000) : '+Inf';
    return [{ ...labels, le }, (count += inBin), '_bucket'];
  });
  return [...buckets, [labels, totalMs / 1000, '_sum'], [labels, count, '_count']];
}

async function namespaceFamilies(readings: Readings): Promise<Family[]> {
  const { runtime } = readings.gush;
  const [stats, queues, totals] = await Promise.all([
    readings.stats(),
    readings.queues(),
    readings.shared.get('totals', () => readTotals(runtime)),
  ]);
  const perQueue = (value: (queue: (typeof queues)[number]) => number): Sample[] =>
    queues.map((queue) => [{ queue: queue.name }, value(queue)]);
  const ages = perQueue(({ oldestAt }) => (oldestAt ? Math.max(0, runtime.now() - Date.parse(oldestAt)) / 1000 : 0));
  const flows = FLOW_STATUSES.map((status): Sample => [{ status }, stats.flows[status]]);
  const jobs = queues.flatMap(({ name, counts }) =>
    JOB_STATES.map((state): Sample => [{ queue: name, state }, counts[state] ?? 0]),
  );
  const attempts = totals.flatMap((row) =>
    OUTCOMES.map((outcome): Sample => [{ queue: row.queue, class: row.class, outcome }, row[outcome]]),
  );
  return [
    ['flows', 'gauge', 'Stored flows.', flows],
    ['jobs', 'gauge', 'Stored jobs.', jobs],
    ['workers', 'gauge', 'Live workers.', [[{}, stats.workers]]],
    ['queue_depth', 'gauge', 'Jobs that are ready and wait for a worker.', perQueue(({ depth }) => depth)],
    ['queue_oldest_age_seconds', 'gauge', 'How long the oldest ready job has waited, at least.', ages],
    ['queue_paused', 'gauge', 'Whether the queue is paused.', perQueue(({ paused }) => Number(paused))],
    ['queue_workers', 'gauge', 'Live workers that serve the queue.', perQueue(({ workers }) => workers)],
    ['job_attempts_total', 'counter', 'Attempts that workers have ended.', attempts],
    ['job_duration_seconds', 'histogram', 'How long attempts ran.', totals.flatMap(histogramOf)],
  ];
}

export async function answerMetrics(c: Context, readings: Readings, worker?: Worker): Promise<Response> {
  const families = await namespaceFamilies(readings);
  if (worker) {
    families.push(
      ['worker_running', 'gauge', 'Jobs that this worker is running.', [[{}, worker.running]]],
      ['worker_concurrency', 'gauge', 'Jobs that this worker can run at once.', [[{}, worker.concurrency]]],
    );
  }
  return c.body(families.map(print).join(''), 200, { 'Content-Type': 'text/plain; version=0.0.4; charset=utf-8' });
}

/** Anyone may ask, so it tells nothing of the cause. */
export async function answerHealth(c: Context, readings: Readings, isUp = true): Promise<Response> {
  const isHealthy = isUp && (await readings.isHealthy());
  return c.json({ status: isHealthy ? 'ok' : 'unavailable' }, isHealthy ? 200 : 503);
}
