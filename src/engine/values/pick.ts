import { OutputError } from '../errors.js';
import { pathOf } from './json.js';
import { suggestion } from './suggest.js';

/** A field's name or index. In an array of its own, it may be missing. */
export type Step = string | number | [string | number];

/** Follows the steps into the output of `job`. */
export function pickFrom(output: unknown, steps: Step[], job: string): unknown {
  let value = output;
  for (const [at, step] of steps.entries()) {
    const field = Array.isArray(step) ? step[0] : step;
    const fields = Object(value) as Record<string, unknown>;
    if (Object.hasOwn(fields, field)) value = fields[field];
    else if (Array.isArray(step)) return undefined;
    else {
      const path = pathOf('output', steps.slice(0, at + 1).flat());
      const hint = typeof value === 'object' && !Array.isArray(value) ? Object.keys(fields) : [];
      throw new OutputError(
        `${job} has no ${path} to pick. If it may be missing, pick it with { optional: true }.${suggestion(String(field), hint)}`,
      );
    }
  }
  return value;
}
