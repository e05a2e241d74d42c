import { createRequire } from 'node:module';
import { DefinitionError } from '../errors.js';
import { refuse } from './check.js';

/** Answers what gives a cron's first time after another. `owner` names the schedule or rule in errors. */
export function cronTimes(cron: unknown, timezone: string, owner: string): (after: number) => number {
  // Loaded only now, since it is slow to load and most Gushfiles have no schedule.
  const { CronExpressionParser } = createRequire(import.meta.url)('cron-parser') as typeof import('cron-parser');
  if (typeof cron !== 'string' || !/^(@\w+|(\S+\s+){4,5}\S+)$/.test(cron.trim())) {
    refuse(`cron of ${owner}`, "five fields, such as '30 2 * * *', or six with seconds first", cron);
  }
  const next = (after: number): number =>
    CronExpressionParser.parse(cron.trim(), { currentDate: new Date(after), tz: timezone, hashSeed: owner })
      .next()
      .getTime();
  try {
    next(Date.now());
  } catch (cause) {
    const why = (cause as Error).message;
    if (why.includes('timezone')) refuse(`timezone of ${owner}`, "an IANA name such as 'Europe/Warsaw'", timezone);
    throw new DefinitionError(`The cron '${cron}' of ${owner} is not valid: ${why}.`, { cause });
  }
  return next;
}
