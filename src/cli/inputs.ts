/** Kinds of arguments and flags that several commands take. */
import { Args, Flags, type Interfaces } from '@oclif/core';
import { parseMoment } from '../engine/client/listing.js';
import { parseDuration, parseTtl } from '../engine/values/duration.js';
import { suggestion } from '../engine/values/suggest.js';
import { UsageError } from './failure.js';

// Without `ignoreStdin`, oclif fills a missing argument from standard input.
export const required = (description: string): Interfaces.Arg<string> =>
  Args.string({ description, required: true, ignoreStdin: true });

export const optional = (description: string): Interfaces.Arg<string | undefined> =>
  Args.string({ description, ignoreStdin: true });

export const several = (description: string): Interfaces.Arg<string[] | undefined> =>
  Args.string({ description, multiple: true, ignoreStdin: true });

export const flowId = (): Interfaces.Arg<string> => required('The id of a flow, or the start of a generated one.');

/** `JSON.parse` would round such a number, an id perhaps, without a word. */
function inexactInteger(json: string): string | undefined {
  if (!/\d{16}/.test(json)) return undefined;
  const outsideStrings = json.replace(/\\./g, '').replace(/"[^"]*"/g, '');
  return outsideStrings
    .match(/[\d.eE+-]+/g)
    ?.find((word) => /^-?\d+$/.test(word) && !Number.isSafeInteger(Number(word)));
}

export function parseJson(text: string, source: string): unknown {
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch (error) {
    throw new UsageError(`${source} is not valid JSON: ${(error as Error).message.replace(/\s+/g, ' ')}.`);
  }
  const inexact = inexactInteger(text)?.slice(0, 40);
  if (inexact)
    throw new UsageError(`${source} holds ${inexact}, which is too large to keep exactly. Put it in quotes.`);
  return value;
}

export function parseJsonArray(text: string, source: string): unknown[] {
  const value = parseJson(text, source);
  if (Array.isArray(value)) return value;
  throw new UsageError(`${source} must be a JSON array with one item for each argument, such as ["book.txt", 3].`);
}

export function choose<Choice extends string>(word: string, choices: readonly Choice[], what: string): Choice {
  if (choices.includes(word as Choice)) return word as Choice;
  throw new UsageError(`Unknown ${what} "${word}".${suggestion(word, choices)}`);
}

/** Boxed, since oclif takes null and false for a flag that was left out. */
export const jsonFlag = Flags.custom<{ value: unknown }>({
  helpValue: 'JSON',
  parse: async (text, _command, { name }) => ({ value: parseJson(text, `--${name}`) }),
});

export const objectFlag = Flags.custom<Record<string, unknown>>({
  helpValue: 'JSON',
  async parse(text, _command, { name }) {
    const value = parseJson(text, `--${name}`);
    if (typeof value === 'object' && value !== null && !Array.isArray(value)) return value as Record<string, unknown>;
    throw new UsageError(`--${name} must be a JSON object, such as {"user": 7}.`);
  },
});

/** A flag that the engine will read, checked now so that a wrong one counts as wrong usage. */
function checked(helpValue: string, check: (text: string, what: string) => unknown): Interfaces.FlagDefinition<string> {
  return Flags.custom<string>({
    helpValue,
    async parse(text, _command, { name }) {
      try {
        check(text, `--${name}`);
        return text;
      } catch (error) {
        throw new UsageError((error as Error).message);
      }
    },
  });
}

export const durationFlag = checked('DURATION', parseDuration);
export const ttlFlag = checked('DURATION', parseTtl);
export const momentFlag = checked('TIME', (text, what) => parseMoment(text, what, Date.now()));

export const wholeFlag = Flags.custom<number, { min?: number }>({
  helpValue: 'N',
  async parse(text, _command, { name, min = -Infinity }) {
    if (/^-?\d{1,15}$/.test(text) && Number(text) >= min) return Number(text);
    throw new UsageError(`--${name} must be a whole number${min > -Infinity ? ` from ${min} up` : ''}, not "${text}".`);
  },
});

/** Repeatable, and each may be a list with commas. */
export function choicesFlag<Choice extends string>(
  what: string,
  choices: readonly Choice[],
  summary: string,
  helpGroup?: string,
): Interfaces.OptionFlag<Choice[] | undefined> {
  const flag = Flags.string({
    parse: async (word) => choose(word, choices, what),
    helpGroup,
    summary: `${summary}: ${choices.join(', ')}.`,
    helpValue: what.toUpperCase(),
    multiple: true,
    multipleNonGreedy: true,
    delimiter: ',',
  });
  return flag as unknown as Interfaces.OptionFlag<Choice[] | undefined>;
}

export const concurrencyFlag = wholeFlag({
  char: 'c',
  min: 1,
  summary: 'How many jobs run at once. The default is the concurrency setting.',
});
