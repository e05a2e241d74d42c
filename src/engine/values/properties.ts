/** The facts that a job stores about itself, and conditions on them. */
import { isDeepStrictEqual } from 'node:util';
import { isGushError, LimitError } from '../errors.js';
import { checkObject, isRecord, refuse } from './check.js';
import { stringifyExactly } from './json.js';

type Properties = Record<string, unknown>;
type Test = (properties: unknown) => boolean;

const LARGEST = 64 * 1024;

const ORDERINGS: Record<string, (value: string | number, bound: string | number) => boolean> = {
  gt: (value, bound) => value > bound,
  gte: (value, bound) => value >= bound,
  lt: (value, bound) => value < bound,
  lte: (value, bound) => value <= bound,
};

const fieldOf = (value: unknown, key: string): unknown =>
  typeof value === 'object' && value !== null && Object.hasOwn(value, key)
    ? (value as Record<string, unknown>)[key]
    : undefined;

function merge(base: Properties, more: Properties): Properties {
  const merged = Object.entries(more).map(([key, value]) => {
    const old = fieldOf(base, key);
    return [key, isRecord(old) && isRecord(value) ? merge(old, value) : value];
  });
  return { ...base, ...Object.fromEntries(merged) };
}

/** Takes and gives a job's properties as JSON. */
export function mergeProperties(old: string | undefined, given: unknown, job: string): string {
  const what = `The properties of ${job}`;
  try {
    const more = JSON.parse(stringifyExactly(checkObject(given, what), what, LARGEST)) as Properties;
    const merged = JSON.stringify(merge(JSON.parse(old ?? '{}') as Properties, more));
    if (Buffer.byteLength(merged) <= LARGEST) return merged;
  } catch (error) {
    // Its advice, to raise maxPayload, would not help here.
    if (!isGushError(error, 'GUSH_LIMIT')) throw error;
  }
  throw new LimitError(`${what} are larger than ${LARGEST} bytes, or nested too deep. Put large values in the output.`);
}

/** Properties are stored as JSON, so a date is compared as the text that it became. */
const asStored = (value: unknown): unknown => (value instanceof Date ? value.toISOString() : value);

function testOf(condition: unknown, path: string): Test {
  if (!isRecord(condition)) return (value) => isDeepStrictEqual(value, asStored(condition));
  const tests = Object.entries(condition).map(([key, given]): Test => {
    const operand = asStored(given);
    if (path !== '' && key === 'eq') return (value) => isDeepStrictEqual(value, operand);
    if (path !== '' && Object.hasOwn(ORDERINGS, key)) {
      if (typeof operand !== 'number' && typeof operand !== 'string')
        refuse(`${key} of the property ${path}`, 'a number or a text', given);
      return (value) => typeof value === typeof operand && ORDERINGS[key]!(value as string | number, operand);
    }
    const test = testOf(given, path === '' ? key : `${path}.${key}`);
    return (value) => test(fieldOf(value, key) ?? key.split('.').reduce(fieldOf, value));
  });
  return (value) => tests.every((test) => test(value));
}

/** Whether a job's properties meet all the conditions. */
export function propertyTest(conditions: unknown): Test {
  return testOf(checkObject(conditions, 'properties'), '');
}
