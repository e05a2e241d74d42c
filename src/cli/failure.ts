import { inspect } from 'node:util';
import { isGushError } from '../engine/errors.js';
import { originOf } from '../gushfile/origin.js';
import { hint, paint, tell } from './output.js';
import { clean, cleanLines } from './text.js';

export const EXIT = { failure: 1, usage: 2, overlap: 3 };
const LONGEST_WORD = 1000;

/** The command line itself is wrong. */
export class UsageError extends Error {
  override name = 'UsageError';
  /** The message as it was given: oclif rewrites that of an error which passes through its parser. */
  readonly problem: string;
  /** The command that explains the right usage. */
  readonly help: string | undefined;

  constructor(problem: string, help?: string) {
    super(problem);
    this.problem = problem;
    this.help = help;
  }
}

/** A mistyped URL may hold its password in any shape, so everything between its scheme and its host goes. */
function withoutCredentials(word: string): string {
  const end = word.lastIndexOf('@');
  const scheme = /\w:\/\/?/.exec(word.slice(0, end + 1));
  return scheme ? `${word.slice(0, scheme.index + scheme[0].length)}***${word.slice(end)}` : word;
}

/** A message may quote what was typed, which may be of any length. */
const fitToPrint = (text: string): string =>
  text.replace(/\S+/g, (word) => clean(withoutCredentials(word), LONGEST_WORD));

export function messageOf(error: unknown): string {
  if (error instanceof UsageError) return fitToPrint(error.problem);
  const origin = originOf(error);
  const where = origin === undefined ? '' : `\n  at ${origin}`;
  if (isGushError(error)) return fitToPrint(error.message) + where;
  return error instanceof Error ? `${error.name}: ${error.message}${where}` : `${inspect(error)} was thrown.`;
}

/** Prints an error without its stack, and answers the exit code. */
export function report(error: unknown): number {
  const text = cleanLines(process.env.GUSH_DEBUG ? inspect(error) : messageOf(error)).join('\n');
  tell(`${paint.red.bold('Error:')} ${text.replace(/^Error: /, '')}`);
  if (!(error instanceof UsageError)) return isGushError(error, 'GUSH_FLOW_OVERLAP') ? EXIT.overlap : EXIT.failure;
  if (error.help) hint(`See: ${error.help}`);
  return EXIT.usage;
}
