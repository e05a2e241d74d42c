/** Ready-made admission rules. */
import { checkArray, checkChoice, checkFunction, checkName, checkOptions, refuse } from '../values/check.js';
import { cronTimes } from '../values/cron.js';
import { propertyTest } from '../values/properties.js';
import type { AdmissionRule, Candidate, Ruling } from './admission.js';

const DAYS = ['sun', 'mon', 'tue', 'wed', 'thu', 'fri', 'sat'] as const;
export type Day = (typeof DAYS)[number];

export interface WindowOptions {
  /** An IANA name; UTC by default. */
  timezone?: string;
  /** What happens outside the window; `defer`, to when it next opens, by default. */
  otherwise?: 'defer' | 'skip' | 'reject';
}

interface Window extends WindowOptions {
  from: string;
  to: string;
  days: readonly Day[];
}

function minutesOf(time: unknown, what: string): number {
  const [, hours, minutes] = (typeof time === 'string' && /^([01]?\d|2[0-4]):([0-5]\d)$/.exec(time)) || [];
  const total = Number(hours) * 60 + Number(minutes);
  return total <= 24 * 60 ? total : refuse(what, "a time of day such as '09:30'", time);
}

function window(rule: string, known: string[], given: unknown, defaults: Partial<Window>): AdmissionRule {
  const options = Object.entries(checkOptions(given, [...known, 'timezone', 'otherwise'], rule)).filter(
    ([, value]) => value !== undefined,
  );
  const {
    from,
    to,
    days,
    timezone = 'UTC',
    otherwise = 'defer',
  } = { ...defaults, ...Object.fromEntries(options) } as Window;
  const [opens, closes] = [minutesOf(from, `from of ${rule}`) % (24 * 60), minutesOf(to, `to of ${rule}`)];
  const open = checkArray(days, `days of ${rule}`).map((day) =>
    DAYS.indexOf(checkChoice(day, `A day of ${rule}`, DAYS)),
  );
  if (open.length === 0 || opens === closes) refuse(rule, 'open at some time', given);
  checkChoice(otherwise, `otherwise of ${rule}`, ['defer', 'skip', 'reject']);
  const nextOpening = cronTimes(
    `${opens % 60} ${Math.floor(opens / 60)} * * ${[...new Set(open)].join()}`,
    timezone,
    rule,
  );
  const clock = new Intl.DateTimeFormat('en-US', {
    timeZone: timezone,
    weekday: 'short',
    hour: 'numeric',
    minute: 'numeric',
    hourCycle: 'h23',
  });
  return ({ at }) => {
    const { weekday, hour, minute } = Object.fromEntries(
      clock.formatToParts(at).map(({ type, value }) => [type, value]),
    );
    const [day, time] = [DAYS.indexOf(weekday!.toLowerCase() as Day), Number(hour) * 60 + Number(minute)];
    // A window that runs past midnight belongs to the day on which it opens.
    const isInToday = open.includes(day) && time >= opens && (time < closes || closes < opens);
    const isInYesterday = closes < opens && time < closes && open.includes((day + 6) % 7);
    if (isInToday || isInYesterday) return true;
    const why = `it is outside ${from}–${to} on ${days.join(', ')} (${timezone})`;
    return otherwise === 'defer' ? { defer: new Date(nextOpening(at.getTime())) } : refusal(otherwise, why);
  };
}

const refusal = (otherwise: 'skip' | 'reject', why: string): Ruling =>
  otherwise === 'skip' ? { skip: why } : { reject: why };

/** Monday to Friday, 09:00 to 17:00, unless told otherwise. */
export function businessHours(options: Partial<Window> = {}): AdmissionRule {
  return window('businessHours()', ['from', 'to', 'days'], options, {
    from: '09:00',
    to: '17:00',
    days: DAYS.slice(1, 6),
  });
}

/** Every day from `from` until `to`, which may be past midnight. */
export function timeWindow(options: Omit<Window, 'days'>): AdmissionRule {
  return window('timeWindow()', ['from', 'to'], options, { days: DAYS });
}

export function dayOfWeek(options: Omit<Window, 'from' | 'to'>): AdmissionRule {
  return window('dayOfWeek()', ['days'], options, { from: '00:00', to: '24:00' });
}

function otherwiseOf(options: unknown, rule: string): 'skip' | 'reject' {
  return checkChoice(checkOptions(options, ['otherwise'], rule).otherwise ?? 'skip', `otherwise of ${rule}`, [
    'skip',
    'reject',
  ]);
}

/** Allows params that meet the conditions, which are written as for the properties of `findJobs`. */
export function paramsMatch(
  conditions: Record<string, unknown>,
  options: { otherwise?: 'skip' | 'reject' } = {},
): AdmissionRule {
  const matches = propertyTest(conditions);
  const otherwise = otherwiseOf(options, 'paramsMatch()');
  return ({ params }) =>
    matches(params) || refusal(otherwise, `its ${Object.keys(conditions).join(', ')} did not match`);
}

const isSetInEnvironment = (flag: string): boolean => /^(1|true|on|yes)$/i.test(process.env[flag] ?? '');

/** Allows while a flag is on: by `isOn`, or else by the environment variable of that name. */
export function featureFlag(
  flag: string,
  {
    isOn = isSetInEnvironment,
    ...rest
  }: { isOn?: (flag: string, candidate: Candidate) => boolean | Promise<boolean>; otherwise?: 'skip' | 'reject' } = {},
): AdmissionRule {
  checkName(flag, 'The name of a flag');
  checkFunction(isOn, 'isOn of featureFlag()');
  const otherwise = otherwiseOf(rest, 'featureFlag()');
  return async (candidate) => ((await isOn(flag, candidate)) ? true : refusal(otherwise, `the flag ${flag} is off`));
}
