/** What a schedule is, and which of its times are owed. No I/O. */
import { checkChoice, checkName, checkObject, checkOptions, refuse } from '../values/check.js';
import { cronTimes } from '../values/cron.js';
import { type Duration, parseDuration, parseTtl, type Ttl } from '../values/duration.js';

export interface ScheduleOptions<Args = readonly unknown[]> {
  /** Five fields, or six with seconds first, or a name such as `@daily`. */
  cron: string;
  /** An IANA name; UTC by default, so that all workers agree. */
  timezone?: string;
  /** The workflow's arguments, or a function of the scheduled time that gives them. */
  args?: Args | ((scheduledAt: Date) => Args | Promise<Args>);
  globals?: Record<string, unknown>;
  ttl?: Ttl;
  /** What a time does while the flow of the one before has not ended; `skip` by default. */
  overlap?: 'skip' | 'queue' | 'allow' | 'replace';
  /** Whether times that passed while no worker ran are made up for, in order: all, or those within a duration. */
  catchUp?: boolean | Duration;
}

export interface Schedule extends Required<Pick<ScheduleOptions, 'cron' | 'timezone' | 'overlap'>> {
  name: string;
  workflow: string;
  /** How far back missed times are made up for; null for not at all. */
  catchUp: number | null;
  flow: Pick<ScheduleOptions, 'args' | 'globals' | 'ttl'>;
  /** The first of its times after this one. */
  next(after: number): number;
}

export interface Run {
  at: number;
  flowId?: string;
  outcome: 'started' | 'skipped' | 'failed';
  /** The name of the error that kept the flow from being made. */
  error?: string;
}

/** What the store keeps of a schedule. */
export interface ScheduleState {
  /** Times up to this one have been dealt with, or are in `owed`. */
  cursor: number;
  /** Times whose flows have yet to start, oldest first. */
  owed: number[];
  isPaused?: true;
  /** The latest flow, which the next may overlap. */
  flowId?: string;
  last?: Run;
  /** A worker is starting the first owed flow; others leave it until this time. */
  claimedUntil?: number;
  /** Makes each change differ from every other. */
  stamp?: string;
}

/** Without `catchUp`, a time still fires this late, which covers a restart. */
const GRACE = 60_000;
const MOST_OWED = 100;

export function defineSchedule(name: string, workflow: string, given: unknown): Schedule {
  const what = `the schedule ${checkName(name, "A schedule's name")}`;
  const options = checkOptions(given, ['cron', 'timezone', 'args', 'globals', 'ttl', 'overlap', 'catchUp'], what);
  const { cron, timezone = 'UTC', overlap = 'skip', catchUp = false, ...flow } = options as unknown as ScheduleOptions;
  if (flow.args !== undefined && !Array.isArray(flow.args) && typeof flow.args !== 'function') {
    refuse(`args of ${what}`, 'an array, or a function of the scheduled time', flow.args);
  }
  if (flow.ttl !== undefined) parseTtl(flow.ttl, `ttl of ${what}`);
  if (flow.globals !== undefined) checkObject(flow.globals, `globals of ${what}`);
  return {
    name,
    workflow,
    cron,
    timezone,
    overlap: checkChoice(overlap, `overlap of ${what}`, ['skip', 'queue', 'allow', 'replace']),
    catchUp:
      catchUp === false
        ? null
        : catchUp === true
          ? Infinity
          : parseDuration(catchUp, `catchUp of ${what}, if not true or false,`),
    flow,
    next: cronTimes(cron, checkName(timezone, `timezone of ${what}`), what),
  };
}

/** Moves the times that have come to `owed`, or past them. `isBusy` if the latest flow has not ended. */
export function accrue(schedule: Schedule, state: ScheduleState, now: number, isBusy: boolean): ScheduleState {
  const earliest = now - Math.max(schedule.catchUp ?? 0, GRACE);
  let time = schedule.next(state.cursor);
  if (time < earliest) time = schedule.next(earliest - 1);
  let due: number[] = [];
  for (; time <= now && state.owed.length + due.length < MOST_OWED; time = schedule.next(time)) due.push(time);
  const cursor = due.at(-1);
  if (cursor === undefined) return state;
  if (schedule.catchUp === null) due = [cursor];
  // A time that is made up for waits its turn: it would not have overlapped had it fired when it was meant to.
  const isCatchingUp = schedule.catchUp !== null && (due.length > 1 || now - cursor > GRACE);
  if (schedule.overlap === 'skip' && !isCatchingUp && (isBusy || state.owed.length > 0)) {
    return { ...state, cursor, last: { at: cursor, outcome: 'skipped' } };
  }
  return { ...state, cursor, owed: [...state.owed, ...due] };
}
