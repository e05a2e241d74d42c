import { inspect } from 'node:util';

/** A user's value as it should read inside an error: on one line, and short. */
export function quote(value: unknown): string {
  return inspect(value, { depth: 0, breakLength: Infinity, maxStringLength: 80, maxArrayLength: 4 }).slice(0, 160);
}
