import type { When } from '../data.js';
import { DefinitionError } from '../errors.js';
import * as check from '../values/check.js';
import { type Duration, parseDuration, parsePositiveDuration } from '../values/duration.js';
import { isJobClass, storedName } from './classes.js';
import type { JobClass } from './job.js';
import type { BackoffSpec, Behaviour, JobSpec, LimitSpec } from './spec.js';

export interface Backoff {
  type?: 'fixed' | 'exponential';
  /** Before the first retry; 1 s by default. */
  delay?: Duration;
  /** The longest that an exponential delay grows to; 1 h by default. */
  max?: Duration;
  /** The share of each delay that is random, from 0 to 1. */
  jitter?: number;
}

export interface Limit {
  key: string;
  concurrency?: number;
  rate?: { max: number; per: Duration };
}

export interface JobOptions {
  queue?: string;
  /** Lower runs first; 0 by default. */
  priority?: number;
  /** Counts from the moment the job is ready. */
  wait?: Duration;
  waitUntil?: Date | string;
  retries?: number;
  /** A bare duration is a fixed delay. */
  backoff?: Duration | Backoff;
  /** The longest run of one attempt. */
  timeout?: Duration;
  /** The job fails unrun if it has not started this soon after it is ready. */
  startWithin?: Duration;
  /** Run in a process that can be killed. */
  isolate?: boolean;
  limit?: Limit | Limit[];
  when?: When;
  /** Its failure does not fail the flow. */
  optional?: boolean;
  /** The job that undoes this one if the flow fails. */
  compensate?: JobClass | { job: JobClass; evenIfFailed?: boolean };
}

export const DEFAULT_BACKOFF: BackoffSpec = { type: 'exponential', delay: 1000, max: 3_600_000, jitter: 0.2 };
const FARTHEST_PRIORITY = 1_000_000;
const WHENS = ['succeeded', 'noneFailed', 'any', 'failed', 'always'] as const;

/** Hears of each class that an option names. */
export type Mention = (jobClass: JobClass) => void;

function parseBackoff(value: unknown, what: string): BackoffSpec {
  const given = typeof value === 'object' ? value : { type: 'fixed', delay: value, jitter: 0 };
  const options = check.checkOptions(given, ['type', 'delay', 'max', 'jitter'], what);
  const type = check.checkChoice(options.type ?? 'exponential', `type in ${what}`, ['fixed', 'exponential']);
  const delay = options.delay === undefined ? DEFAULT_BACKOFF.delay : parseDuration(options.delay, what);
  return {
    type,
    delay,
    max:
      options.max === undefined ? Math.max(delay, DEFAULT_BACKOFF.max) : parseDuration(options.max, `max in ${what}`),
    jitter: check.checkFraction(options.jitter ?? (type === 'fixed' ? 0 : DEFAULT_BACKOFF.jitter), `jitter in ${what}`),
  };
}

function parseLimit(value: unknown, what: string): LimitSpec {
  const { key, concurrency, rate } = check.checkOptions(value, ['key', 'concurrency', 'rate'], what);
  const limit: LimitSpec = { key: check.checkName(key, `key in ${what}`) };
  if (concurrency === undefined && rate === undefined) {
    throw new DefinitionError(`${what} limits nothing. Give it a concurrency, a rate or both.`);
  }
  if (concurrency !== undefined) limit.concurrency = check.checkInteger(concurrency, `concurrency in ${what}`, 1);
  if (rate !== undefined) {
    const { max, per } = check.checkOptions(rate, ['max', 'per'], `rate in ${what}`);
    limit.rate = {
      max: check.checkInteger(max, `rate.max in ${what}`, 1),
      per: parsePositiveDuration(per, `rate.per in ${what}`),
    };
  }
  return limit;
}

function parseCompensate(value: unknown, what: string, mention: Mention): Behaviour['compensate'] {
  const given = typeof value === 'object' ? value : { job: value };
  const { job, evenIfFailed = false } = check.checkOptions(given, ['job', 'evenIfFailed'], what);
  if (!isJobClass(job)) return check.refuse(what, 'a Job class or { job, evenIfFailed }', job);
  mention(job);
  // An undo runs when the undoing reaches it, and is not itself undone.
  const { compensate: _undo, when: _when, optional: _optional, ...options } = inheritedOptions(job);
  return {
    class: storedName(job),
    evenIfFailed: check.checkBoolean(evenIfFailed, `evenIfFailed in ${what}`),
    behaviour: parseBehaviour(options, storedName(job), mention),
  };
}

const PARSERS: { [K in keyof JobOptions]-?: (value: unknown, what: string, mention: Mention) => Behaviour[K] } = {
  queue: check.checkName,
  priority: (value, what) => check.checkInteger(value, what, -FARTHEST_PRIORITY, FARTHEST_PRIORITY),
  wait: parseDuration,
  waitUntil: check.checkTime,
  retries: (value, what) => check.checkInteger(value, what, 0),
  backoff: parseBackoff,
  timeout: parsePositiveDuration,
  startWithin: parsePositiveDuration,
  isolate: check.checkBoolean,
  limit: (value, what) => [value].flat().map((limit) => parseLimit(limit, what)),
  when: (value, what) => check.checkChoice(value, what, WHENS),
  optional: check.checkBoolean,
  compensate: parseCompensate,
};

export const JOB_OPTIONS = Object.keys(PARSERS);

/** Parses the job options among `options` on top of `base`, and passes over the rest. */
export function parseBehaviour(options: object, owner: string, mention: Mention, base: Behaviour = {}): Behaviour {
  for (const key in options) {
    const value = (options as Record<string, unknown>)[key];
    if (value === undefined || !Object.hasOwn(PARSERS, key)) continue;
    (base as Record<string, unknown>)[key] = PARSERS[key as keyof JobOptions](value, `${key} of ${owner}`, mention);
  }
  return base;
}

/** Options about running code. A sub-workflow has none, and so hands these down to the jobs inside it. */
const HANDED_DOWN = ['retries', 'backoff', 'startWithin', 'isolate', 'limit'] as const;

export function handDown(behaviour: Behaviour): void {
  for (const key of HANDED_DOWN) {
    if (behaviour[key] === undefined) continue;
    behaviour.handsDown = { ...behaviour.handsDown, [key]: behaviour[key] };
    behaviour[key] = undefined;
  }
}

/** What a job says itself wins, but limits add up: neither side knows why the other has one. */
export function inherit(spec: JobSpec, inherited: Behaviour): void {
  if (spec.kind === 'gate') return;
  const isContainer = spec.kind === 'map' || spec.kind === 'workflow';
  const own: Behaviour = isContainer ? (spec.handsDown = { ...spec.handsDown }) : spec;
  if (own.limit && inherited.limit) own.limit = [...own.limit, ...inherited.limit];
  for (const key of HANDED_DOWN) (own[key] as unknown) ??= inherited[key];
  if (spec.external) spec.isolate = undefined;
}

/** A class's `static options` over those of its base classes. */
export function inheritedOptions(jobClass: object): Record<string, unknown> {
  if (!('options' in jobClass) || jobClass.options === undefined) return {};
  const own = check.checkOptions(jobClass.options, JOB_OPTIONS, `static options of ${storedName(jobClass)}`);
  return { ...inheritedOptions(Object.getPrototypeOf(jobClass) as object), ...own };
}
