/** What `show` prints of a flow. */
import type { Flow } from '../../engine/client/flow.js';
import type { CriticalStep, JobData, StoredError } from '../../engine/data.js';
import { Graph } from '../../engine/graph.js';
import { hasEnded } from '../../engine/states.js';
import { formatDuration } from '../../engine/values/duration.js';
import { originOf } from '../../gushfile/origin.js';
import { paint } from '../output.js';
import { clean, elapsed, fromNow, localTime, moment, number, plural, preview, shortId, someOf } from '../text.js';
import { CRITICAL_MARK, foldedRows, groupBy } from './job-rows.js';
import type { Snapshot } from './snapshot.js';
import { breakdown, fractionOf, markOf, progressBar, tint } from './states.js';
import { facts, sections, table } from './table.js';

const ERRORS_SHOWN = 10;

export const errorLine = ({ name, message }: StoredError, max?: number): string => clean(`${name}: ${message}`, max);

export const timeFact = (time: string | null): string | null =>
  time && `${localTime(time)} ${paint.dim(`(${fromNow(time)})`)}`;

export function overview(flow: Flow): string[] {
  const { status, counts, args, globals, output, error } = flow;
  const took =
    flow.startedAt === null || status === 'stopped' ? '' : ` ${hasEnded(status) ? 'after' : 'for'} ${elapsed(flow)}`;
  return [
    `${markOf(status)} ${paint.bold(clean(flow.name))} ${tint(status)}${paint.dim(took)}`,
    '',
    ...facts({
      Id: clean(flow.id),
      Args: args.length > 0 && preview(args),
      Globals: Object.keys(globals).length > 0 && preview(globals),
      Created: timeFact(flow.createdAt),
      Ended: timeFact(flow.finishedAt),
      Expires: timeFact(flow.expiresAt),
      Progress: `${progressBar(counts, 30)} ${fractionOf(counts)}`,
      Jobs: breakdown(counts),
      Error: error && paint.red(`${error.job === undefined ? '' : `${clean(error.job)}: `}${errorLine(error, 200)}`),
      Output: output !== null && preview(output, 1000),
    }),
  ];
}

/** Jobs that failed in the same way are told once. A container's error only repeats that of a job inside it. */
function errors({ flow, jobs, isWhole }: Snapshot): string[] {
  const failing = jobs.filter(({ error, state }) => error !== null && state !== 'cancelled');
  const containers = new Set(failing.map(({ within }) => within));
  const own = failing.filter(({ name }) => !containers.has(name));
  const groups = [...groupBy(own, ({ error }) => errorLine(error!))].sort(([, a], [, b]) => b.length - a.length);
  const lines = groups.slice(0, ERRORS_SHOWN).flatMap(([line, group]) => {
    const origin = originOf(group[0]!.error);
    const names = someOf(group.map(({ name }) => name));
    const where = `${group.length > 1 ? `${plural(group.length, 'job')}: ` : ''}${names}${origin ? `, at ${clean(origin)}` : ''}`;
    return table([
      [markOf('failed'), paint.red(line)],
      ['', paint.dim(where)],
    ]);
  });
  if (groups.length > ERRORS_SHOWN)
    lines.push(paint.dim(`… and ${plural(groups.length - ERRORS_SHOWN, 'other error')}`));
  const read = jobs.filter(({ state }) => state === 'failed').length;
  const { failed = 0 } = flow.counts;
  if (!isWhole && read < failed)
    lines.push(paint.dim(`These are of the first ${read} of ${number(failed)} failed jobs.`));
  return lines;
}

function criticalPathOf({ flow, jobs, isWhole }: Snapshot): CriticalStep[] {
  const isWorthIt = isWhole && flow.status === 'finished' && jobs.length > 1;
  return isWorthIt ? new Graph(flow.name, flow.id, jobs).criticalPath() : [];
}

function criticalNote(path: CriticalStep[]): string[] {
  if (path.length === 0) return [];
  const sum = (part: 'queued' | 'running'): string => formatDuration(path.reduce((all, step) => all + step[part], 0));
  const text = `Critical path: ${plural(path.length, 'job')}, ${sum('queued')} queued, ${sum('running')} running`;
  return [`${CRITICAL_MARK} ${paint.dim(text)}`];
}

export function jobsView(snapshot: Snapshot): string[] {
  const path = criticalPathOf(snapshot);
  const { jobs, flow, isWhole } = snapshot;
  const rows = foldedRows(snapshot, path).map(({ cells }) => cells);
  const sample = isWhole
    ? []
    : [paint.dim(`A sample of ${number(jobs.length)} of ${plural(flow.counts.total, 'job')}.`)];
  return sections(table(rows, { right: [2] }), sample, criticalNote(path), errors(snapshot));
}

export function flowTable(flows: Flow[]): string[] {
  const rows = flows.map((flow) => [
    shortId(flow.id),
    clean(flow.name, process.stdout.isTTY ? 28 : undefined),
    tint(flow.status),
    fractionOf(flow.counts),
    moment(flow.createdAt),
    flow.status === 'stopped' ? '' : elapsed(flow),
  ]);
  return table(rows, { header: ['ID', 'WORKFLOW', 'STATUS', 'JOBS', 'CREATED', 'TOOK'], right: [3, 5] });
}

export function jobError({ error, state }: JobData): string {
  return error && state !== 'cancelled' ? paint.red(errorLine(error, 200)) : '';
}
