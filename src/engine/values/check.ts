/** Run-time checks of options, since the Gushfile loader does not check types. `what` names the value in the error. */
import { LimitError, ValidationError } from '../errors.js';
import { quote } from './quote.js';
import { suggestion } from './suggest.js';

export function refuse(what: string, expected: string, value: unknown): never {
  throw new ValidationError(`${what} must be ${expected}, not ${quote(value)}.`);
}

export function isRecord(value: unknown): value is Record<string, unknown> {
  return Object.prototype.toString.call(value) === '[object Object]';
}

export function isThenable(value: unknown): value is PromiseLike<unknown> {
  return typeof (value as PromiseLike<unknown> | null)?.then === 'function';
}

export function checkObject(value: unknown, what: string): Record<string, unknown> {
  return isRecord(value) ? value : refuse(what, 'an object', value);
}

export function checkOptions(value: unknown, known: readonly string[], what: string): Record<string, unknown> {
  if (!isRecord(value)) refuse(`The options of ${what}`, 'an object', value);
  for (const key in value) {
    if (!known.includes(key))
      throw new ValidationError(`Unknown option "${key}" for ${what}.${suggestion(key, known)}`);
  }
  return value;
}

export function checkInteger(value: unknown, what: string, least: number, most = Number.MAX_SAFE_INTEGER): number {
  if (typeof value === 'number' && Number.isInteger(value) && value >= least && value <= most) return value;
  const bounds = most === Number.MAX_SAFE_INTEGER ? `of at least ${least}` : `from ${least} to ${most}`;
  return refuse(what, `a whole number ${bounds}`, value);
}

export function checkFraction(value: unknown, what: string): number {
  return typeof value === 'number' && value >= 0 && value <= 1 ? value : refuse(what, 'a number from 0 to 1', value);
}

export function checkBoolean(value: unknown, what: string): boolean {
  return typeof value === 'boolean' ? value : refuse(what, 'true or false', value);
}

export function checkFunction<T>(value: T, what: string): T {
  return typeof value === 'function' ? value : refuse(what, 'a function', value);
}

export function checkArray(value: unknown, what: string): unknown[] {
  return Array.isArray(value) ? value : refuse(what, 'an array', value);
}

/** A call with many more would overflow the stack. */
const MOST_ARGUMENTS = 50_000;

export function checkArguments(value: unknown, owner: string): unknown[] {
  const args = Array.isArray(value) ? value : refuse(`args of ${owner}`, 'an array', value);
  if (args.length <= MOST_ARGUMENTS) return args;
  throw new LimitError(`${owner} takes at most ${MOST_ARGUMENTS} arguments. Pass a list as one argument.`);
}

export function checkChoice<T extends string>(value: unknown, what: string, choices: readonly T[]): T {
  if (choices.includes(value as T)) return value as T;
  throw new ValidationError(`${what} cannot be ${quote(value)}.${suggestion(String(value), choices)}`);
}

export const LONGEST_NAME = 500;
// oxlint-disable-next-line no-control-regex -- U+0000 and lone surrogates are what no store can hold
const UNSTORABLE = /[\u0000\p{Surrogate}]/gu;

/** Text that a store keeps as a key or column. */
export function checkName(value: unknown, what: string): string {
  if (typeof value === 'string' && value !== '' && value.length <= LONGEST_NAME && value.search(UNSTORABLE) < 0) {
    return value;
  }
  return refuse(what, `a text of 1 to ${LONGEST_NAME} characters, without U+0000`, value);
}

export function storableText(text: string): string {
  return text.replace(UNSTORABLE, '\uFFFD');
}

/** In milliseconds since 1970. */
export function checkTime(value: unknown, what: string): number {
  const isIso = typeof value === 'string' && /^\d{4}-\d\d-\d\d/.test(value);
  const time = value instanceof Date || isIso ? new Date(value).getTime() : NaN;
  return Number.isNaN(time) ? refuse(what, "a Date or an ISO 8601 time, such as '2030-01-31T09:00:00Z'", value) : time;
}
