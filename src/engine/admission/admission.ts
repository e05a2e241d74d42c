import { type AnyClass, isJobClass, isRunnableClass, storedName } from '../definition/classes.js';
import { hidePiped } from '../definition/ref.js';
import { AdmissionRejectedError, AdmissionSkippedError } from '../errors.js';
import type { Middleware } from '../runtime/middleware.js';
import { checkFunction, checkOptions, checkTime, refuse } from '../values/check.js';

export interface Candidate {
  /** The class's stored name. */
  class: string;
  /** A job's own params, or a workflow's globals. */
  params: Record<string, unknown>;
  /** A workflow's arguments. */
  args: unknown[];
  /** When it would be let in: now, or the time that an earlier rule deferred it to. */
  at: Date;
}

/** True allows and false skips. */
export type Ruling = boolean | { skip: string } | { defer: Date } | { reject: string };
export type AdmissionRule = (candidate: Candidate) => Ruling | Promise<Ruling>;

/** Rules that keep deferring to each other never agree, such as weekdays and weekends. */
const MOST_DEFERRALS = 100;

/** Asks the rules until all allow at one time. Answers that time if it is later than now, or why to skip. */
async function judge(
  rules: AdmissionRule[],
  subject: Omit<Candidate, 'at'>,
  now: number,
): Promise<{ skip?: string; waitUntil?: Date }> {
  let at = now;
  for (let next = 0, deferrals = 0, deferrer = -1; next < rules.length; next++) {
    // The rule that chose the time is not asked about it, or one that always says "in an hour" would never be done.
    if (next === deferrer) continue;
    const ruling = await rules[next]!({ ...subject, at: new Date(at) });
    if (ruling === true) continue;
    if (ruling === false) return { skip: 'an admission rule said no' };
    const what = `What an admission rule of ${subject.class} returns`;
    if (typeof ruling !== 'object' || ruling === null)
      refuse(what, 'true, false, { skip }, { defer } or { reject }', ruling);
    checkOptions(ruling, ['skip', 'defer', 'reject'], what);
    if ('skip' in ruling) return { skip: ruling.skip };
    if ('reject' in ruling) throw new AdmissionRejectedError(`${subject.class} was rejected: ${ruling.reject}.`);
    const until = checkTime(ruling.defer, `defer in ${what}`);
    if (until <= at) continue;
    if (++deferrals > MOST_DEFERRALS)
      throw new AdmissionRejectedError(`The admission rules of ${subject.class} allow no time in common.`);
    [at, deferrer, next] = [until, next, -1];
  }
  return at > now ? { waitUntil: new Date(at) } : {};
}

/** The middleware that puts one class's new jobs or flows before its rules. */
export function admission(runnable: AnyClass, rules: AdmissionRule[], now: () => number): Middleware {
  if (!isRunnableClass(runnable)) refuse('What admit() is given first', 'a Job or Workflow class', runnable);
  const name = storedName(runnable);
  for (const rule of rules) checkFunction(rule, `An admission rule of ${name}`);
  const skipped = (why: string): Error =>
    new AdmissionSkippedError(`${name} was skipped, and nothing was stored: ${why}.`);
  if (isJobClass(runnable)) {
    return {
      async create(job) {
        if (job.class !== name) return;
        const params = job.piped.length > 0 ? structuredClone(job.params) : job.params;
        const { skip, waitUntil } = await judge(
          rules,
          hidePiped({ class: name, params, args: [] }, job.piped, `An admission rule of ${name}`),
          job.waitUntil?.getTime() ?? now(),
        );
        if (skip !== undefined && job.isAlone) throw skipped(skip);
        job.skip ??= skip;
        job.waitUntil = waitUntil ?? job.waitUntil;
      },
    };
  }
  return {
    async createFlow(flow) {
      if (flow.name !== name) return;
      const { skip, waitUntil } = await judge(
        rules,
        { class: name, params: flow.globals, args: flow.args },
        flow.waitUntil?.getTime() ?? now(),
      );
      if (skip !== undefined) throw skipped(skip);
      flow.waitUntil = waitUntil ?? flow.waitUntil;
    },
  };
}
