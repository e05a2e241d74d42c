/** A flow's jobs as rows of a table, with maps and wide fans folded. */
import type { CriticalStep, JobData } from '../../engine/data.js';
import { isSettled, type JobState } from '../../engine/states.js';
import { formatDuration } from '../../engine/values/duration.js';
import { paint } from '../output.js';
import { clean, elapsed, number } from '../text.js';
import { countsOf, type Snapshot } from './snapshot.js';
import { breakdown, markOf, tint } from './states.js';

const FOLD_ABOVE = 8;
const SHOWN_IN_FOLD = 5;
const LONGEST_NAME = 36;
/** A fold takes the first of these that any of its jobs has. */
const BY_URGENCY: JobState[] = [
  'running',
  'failed',
  'waiting',
  'enqueued',
  'pending',
  'blocked',
  'cancelled',
  'succeeded',
  'skipped',
];

export const CRITICAL_MARK = paint.magenta('◆');

export interface Row {
  state: JobState;
  /** Name, state, time, note. */
  cells: string[];
}

export function groupBy<Item, Key>(items: Item[], keyOf: (item: Item) => Key): Map<Key, Item[]> {
  const groups = new Map<Key, Item[]>();
  for (const item of items) {
    const key = keyOf(item);
    (groups.get(key) ?? groups.set(key, []).get(key)!).push(item);
  }
  return groups;
}

export function noteOf(job: JobData): string {
  const { state, label, progress, reason, attempts, decision, optional } = job;
  return [
    label !== null && clean(label, 60),
    state === 'running' && progress !== null && `${Math.floor(progress * 100)}%`,
    attempts > 1 && (isSettled(state) ? `${attempts} attempts` : `attempt ${attempts}`),
    state === 'failed' && optional && 'optional',
    reason === null ? decision && clean(`${decision.verdict} by ${decision.by}`) : clean(reason, 160),
  ]
    .filter(Boolean)
    .join(', ');
}

function row(state: JobState, depth: number, name: string, time: string, note: string): Row {
  return { state, cells: [`${'  '.repeat(depth)}${markOf(state)} ${name}`, tint(state), paint.dim(time), note] };
}

export function jobRow(job: JobData, depth = 0, longest = Infinity): Row {
  const time = job.state === 'running' || job.finishedAt !== null ? elapsed(job) : '';
  return row(job.state, depth, clean(job.name, longest), time, paint.dim(noteOf(job)));
}

function spanOf(jobs: JobData[]): string {
  const [startedAt = null] = jobs.flatMap((job) => job.startedAt ?? []).sort();
  const [finishedAt = null] = jobs
    .flatMap((job) => job.finishedAt ?? [])
    .sort()
    .reverse();
  return elapsed({ startedAt, finishedAt: jobs.some((job) => job.state === 'running') ? null : finishedAt });
}

class Outline {
  readonly #inside: Map<string | null, JobData[]>;
  readonly #isWhole: boolean;
  readonly #critical: Map<string, CriticalStep>;

  constructor({ jobs, isWhole }: Snapshot, path: CriticalStep[]) {
    const names = new Set(jobs.map(({ name }) => name));
    this.#inside = groupBy(jobs, ({ within }) => (within !== null && names.has(within) ? within : null));
    this.#isWhole = isWhole;
    this.#critical = new Map(path.map((step) => [step.name, step]));
  }

  rows(within: string | null, depth: number): Row[] {
    const jobs = this.#inside.get(within) ?? [];
    // Gates and external jobs share a class without being the same work.
    const fanOf = (job: JobData): unknown => (job.kind === 'gate' ? job : `${job.kind} ${job.class}`);
    const fans = groupBy(jobs, fanOf);
    return jobs.flatMap((job) => {
      const fan = fans.get(fanOf(job))!;
      if (fan.length <= FOLD_ABOVE) return this.#job(job, depth);
      return job === fan[0] ? this.#fan(fan, depth) : [];
    });
  }

  #job(job: JobData, depth: number): Row[] {
    const items = this.#inside.get(job.name) ?? [];
    const own = this.#marked(job, depth);
    if (job.kind !== 'map' || items.length <= FOLD_ABOVE) return [own, ...this.rows(job.name, depth + 1)];
    return this.#fold(job.state, job.name, own.cells[2]!, items, depth);
  }

  #fan(jobs: JobData[], depth: number): Row[] {
    const counts = countsOf(jobs);
    const state = BY_URGENCY.find((each) => counts[each])!;
    return this.#fold(state, jobs[0]!.class, this.#isWhole ? spanOf(jobs) : '', jobs, depth);
  }

  /** One row for all, then those that need a look: one for each state and reason. */
  #fold(state: JobState, name: string, time: string, jobs: JobData[], depth: number): Row[] {
    const size = paint.dim(`×${this.#isWhole ? number(jobs.length) : 'many'}`);
    const counts = countsOf(jobs);
    const note = this.#isWhole && counts[state] !== counts.total ? breakdown(counts) : '';
    const notable = jobs.filter((job) => job.state !== 'succeeded' || this.#critical.has(job.name));
    const groups = [...groupBy(notable, (job) => `${job.state} ${job.reason?.replace(/[\d.]+[a-z]/g, '')}`).values()];
    groups.sort(([a], [b]) => BY_URGENCY.indexOf(a!.state) - BY_URGENCY.indexOf(b!.state));
    const beneath = groups.slice(0, SHOWN_IN_FOLD).map(([first, ...others]) => {
      const shown = this.#marked(first!, depth + 1);
      if (others.length > 0) shown.cells[0] += paint.dim(this.#isWhole ? ` +${number(others.length)}` : ' +…');
      return shown;
    });
    return [row(state, depth, `${clean(name, LONGEST_NAME)} ${size}`, time, note), ...beneath];
  }

  #marked(job: JobData, depth: number): Row {
    const shown = jobRow(job, depth, process.stdout.isTTY ? LONGEST_NAME : Infinity);
    const step = this.#critical.get(job.name);
    if (!step) return shown;
    const note = [`queued ${formatDuration(step.queued)}`, noteOf(job)].filter(Boolean).join(', ');
    shown.cells[3] = `${CRITICAL_MARK} ${paint.dim(note)}`;
    return shown;
  }
}

export function foldedRows(snapshot: Snapshot, criticalPath: CriticalStep[] = []): Row[] {
  return new Outline(snapshot, criticalPath).rows(null, 0);
}
