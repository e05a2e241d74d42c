/** Parses and checks the gem's records. Times and delays come out in milliseconds. */
import { ValidationError } from '../engine/errors.js';
import { checkArray, checkBoolean, checkInteger, checkName, checkObject, refuse } from '../engine/values/check.js';
import type { StoredFlow, StoredKey } from './source.js';

export interface RubyJob {
  /** What an edge calls it: `Class|uuid`, or `Class-uuid` before the gem's 2.0. */
  name: string;
  class: string;
  queue: string | undefined;
  wait: number | undefined;
  params: Record<string, unknown>;
  output: unknown;
  incoming: string[];
  outgoing: string[];
  enqueuedAt: number | undefined;
  startedAt: number | undefined;
  /** Of its last attempt, whether that succeeded or failed. */
  finishedAt: number | undefined;
  hasFailed: boolean;
}

export interface RubyFlow {
  id: string;
  class: string;
  args: unknown[];
  globals: Record<string, unknown>;
  isStopped: boolean;
  /** With a fraction, which orders the flows of one millisecond. */
  createdAt: number | undefined;
  expiresAt: number | undefined;
  jobs: RubyJob[];
  /** The classes of its jobs, and the ends of its edges, in the order declared. Old records have neither. */
  classes: string[];
  mentions: string[];
  /** What the import changes, or has to decide, in this flow. */
  notes: string[];
}

type Fields = Record<string, unknown>;

/** In seconds. Much later, and a time in microseconds would be no exact number. */
const LATEST_TIME = 9e9;
const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;
const utf8 = new TextDecoder('utf-8', { fatal: true });

/** Ruby's integers have no bound. One that a JavaScript number would round keeps its digits, as a string. */
function quoteLongIntegers(json: string, key: string, notes: string[]): string {
  const found = new Set<string>();
  const quoted = json.replace(STRING_OR_NUMBER, (token) => {
    if (!/^-?\d{16,}$/.test(token) || Number.isSafeInteger(Number(token))) return token;
    found.add(token);
    return `"${token}"`;
  });
  const [first] = found;
  if (first) {
    const others = found.size > 1 ? ` So are ${found.size - 1} more.` : '';
    notes.push(`The integer ${first} in ${key} is too long for a JavaScript number, and is now a string.${others}`);
  }
  return quoted;
}

function parse({ key, values }: StoredKey, notes: string[]): Fields[] {
  if (values.length === 0) throw new ValidationError(`${key} is gone, or is neither a string nor a hash.`);
  return values.map((bytes) => {
    let value: unknown;
    try {
      value = JSON.parse(quoteLongIntegers(utf8.decode(bytes), key, notes));
    } catch {
      throw new ValidationError(`${key} does not hold valid JSON.`);
    }
    return checkObject(value, `A record in ${key}`);
  });
}

function milliseconds(seconds: unknown, what: string): number | undefined {
  if (seconds === undefined || seconds === null) return undefined;
  // An ActiveSupport duration is written as its digits by some JSON libraries.
  const amount = typeof seconds === 'string' && /^\d+$/.test(seconds) ? Number(seconds) : seconds;
  const isValid = typeof amount === 'number' && amount >= 0 && amount <= LATEST_TIME;
  return isValid ? amount * 1000 : refuse(what, 'a number of seconds', seconds);
}

function wholeMilliseconds(seconds: unknown, what: string): number | undefined {
  const time = milliseconds(seconds, what);
  return time && Math.floor(time);
}

function names(value: unknown, what: string): string[] {
  return checkArray(value ?? [], what).map((name) => checkName(name, `Each of ${what}`));
}

function toJob(fields: Fields, key: string): RubyJob {
  const stored = checkName(fields.klass, `klass in ${key}`);
  const time = (field: string): number | undefined => wholeMilliseconds(fields[field], `${field} in ${key}`);
  const [startedAt, failedAt, finishedAt] = [time('started_at'), time('failed_at'), time('finished_at')];
  // When ActiveJob retries a job, the gem leaves it the `finished_at` of the attempt that failed.
  const isRunningAgain = finishedAt !== undefined && startedAt !== undefined && startedAt > finishedAt;
  return {
    name: checkName(typeof fields.id === 'string' ? `${stored}|${fields.id}` : fields.name, `id or name in ${key}`),
    class: stored,
    queue: fields.queue ? checkName(fields.queue, `queue in ${key}`) : undefined,
    wait: time('wait'),
    params: checkObject(fields.params ?? {}, `params in ${key}`),
    output: fields.output_payload ?? null,
    incoming: names(fields.incoming, `incoming in ${key}`),
    outgoing: names(fields.outgoing, `outgoing in ${key}`),
    enqueuedAt: time('enqueued_at'),
    startedAt,
    finishedAt: failedAt ?? (isRunningAgain ? undefined : finishedAt),
    hasFailed: failedAt !== undefined,
  };
}

/** A workflow's stored status, counts of finished jobs and times are stale, so they are not read. */
export function parseFlow({ id, workflow, jobs: jobKeys, createdAt, expiresAt }: StoredFlow): RubyFlow {
  const notes: string[] = [];
  const { key } = workflow;
  const fields = parse(workflow, notes)[0]!;
  const jobs = jobKeys.flatMap((stored) => parse(stored, notes).map((job) => toJob(job, stored.key)));
  const total = checkInteger(fields.total ?? 0, `total in ${key}`, 0);
  if (jobs.length < total) {
    throw new ValidationError(`It has ${total} jobs, but only ${jobs.length} are left in gush.jobs.${id}.*.`);
  }
  const args = checkArray(fields.arguments ?? [], `arguments in ${key}`);
  const kwargs = checkObject(fields.kwargs ?? {}, `kwargs in ${key}`);
  const ends = checkArray(fields.dependencies ?? [], `dependencies in ${key}`).flatMap((edge) =>
    Object.values(checkObject(edge, `Each of dependencies in ${key}`)),
  );
  return {
    id: checkName(id, 'Its id'),
    class: checkName(fields.klass, `klass in ${key}`),
    args: Object.keys(kwargs).length > 0 ? [...args, kwargs] : args,
    globals: checkObject(fields.globals ?? {}, `globals in ${key}`),
    isStopped: checkBoolean(fields.stopped ?? false, `stopped in ${key}`),
    createdAt: milliseconds(createdAt, 'Its time of creation'),
    expiresAt: wholeMilliseconds(expiresAt, 'Its time of expiry'),
    jobs,
    classes: names(fields.job_klasses, `job_klasses in ${key}`),
    mentions: names(ends, `dependencies in ${key}`),
    notes,
  };
}
