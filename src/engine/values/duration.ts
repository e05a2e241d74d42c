import { ValidationError } from '../errors.js';
import { quote } from './quote.js';

/** A number with a unit: `'250ms'`, `'30s'`, `'5m'`, `'2h'`, `'7d'`, or several, as in `'1h30m'`. */
export type Duration = string;
/** How long a flow is kept. */
export type Ttl = Duration | -1;

const UNITS = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000, w: 604_800_000 };
const PART = /(\d+(?:\.\d+)?)(ms|s|m|h|d|w)/g;
const WHOLE = new RegExp(`^(${PART.source})+$`);
const CENTURY = 36_525 * UNITS.d;

/** The longest delay that `setTimeout` honours; beyond it, it fires at once. */
export const LONGEST_TIMER = 2 ** 31 - 1;

/** In whole milliseconds. `what` names the value in the error. */
export function parseDuration(value: unknown, what: string): number {
  if (typeof value !== 'string' || !WHOLE.test(value)) {
    throw new ValidationError(
      `${what} must be a duration with a unit, such as '250ms', '30s', '5m', '2h' or '7d', not ${quote(value)}.`,
    );
  }
  let total = 0;
  for (const [, amount, unit] of value.matchAll(PART)) total += Number(amount) * UNITS[unit as keyof typeof UNITS];
  if (total > CENTURY) throw new ValidationError(`${what} must be at most 100 years, not ${quote(value)}.`);
  return Math.round(total);
}

export function parsePositiveDuration(value: unknown, what: string): number {
  const duration = parseDuration(value, what);
  if (duration === 0) throw new ValidationError(`${what} must be longer than ${quote(value)}.`);
  return duration;
}

/** Null stands for never. */
export function parseTtl(value: unknown, what: string): number | null {
  return value === 'never' || value === -1 || value === '-1' ? null : parseDuration(value, what);
}

export function formatDuration(ms: number): string {
  const unit = (['d', 'h', 'm', 's'] as const).find((name) => ms >= UNITS[name]) ?? 'ms';
  return `${Number((ms / UNITS[unit]).toFixed(1))}${unit}`;
}
