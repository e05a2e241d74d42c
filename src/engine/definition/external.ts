import { checkName, refuse } from '../values/check.js';
import { JOB_OPTIONS } from './options.js';
import type { JobSpec } from './spec.js';

/** The options of a job that an external step shares. Its `queue` is the other worker's. */
export const EXTERNAL_BEHAVIOUR = JOB_OPTIONS.filter((option) => option !== 'isolate');
export const EXTERNAL_OPTIONS = [...EXTERNAL_BEHAVIOUR, 'after', 'before', 'name', 'as', 'data', 'prefix', 'schema'];

export function parseExternal(options: Record<string, unknown>, what: string): NonNullable<JobSpec['external']> {
  const optional = (key: string): string | undefined =>
    options[key] === undefined ? undefined : checkName(options[key], `${key} of ${what}`);
  const queue = checkName(options.queue, `queue of ${what}`);
  if (queue.includes(':')) refuse(`queue of ${what}`, 'a BullMQ name, with no ":" (its prefix goes in prefix)', queue);
  const schema = optional('schema');
  if (schema !== undefined && !/^[A-Za-z_][\w$]{0,62}$/.test(schema))
    refuse(`schema of ${what}`, 'up to 63 letters, digits and underscores', schema);
  return { address: { queue, prefix: optional('prefix'), schema }, name: optional('name') ?? queue };
}
