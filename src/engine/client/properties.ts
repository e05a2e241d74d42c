import { isDeepStrictEqual } from 'node:util';
import { checkObject, refuse } from '../values/check.js';

type Test = (properties: unknown) => boolean;

const ORDERINGS: Record<string, (value: string | number, bound: string | number) => boolean> = {
  gt: (value, bound) => value > bound,
  gte: (value, bound) => value >= bound,
  lt: (value, bound) => value < bound,
  lte: (value, bound) => value <= bound,
};

const isRecord = (value: unknown): value is Record<string, unknown> =>
  Object.prototype.toString.call(value) === '[object Object]';
const fieldOf = (value: unknown, key: string): unknown =>
  typeof value === 'object' && value !== null && Object.hasOwn(value, key)
    ? (value as Record<string, unknown>)[key]
    : undefined;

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
