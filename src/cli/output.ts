/** Results go to standard output, and hints and progress to standard error. */
import { stripVTControlCharacters } from 'node:util';
import chalk, { Chalk, chalkStderr } from 'chalk';
import { showAsJson } from '../engine/values/printable.js';

const CHUNK = 64 * 1024;
const writeOut = process.stdout.write.bind(process.stdout);
const [outLevel, errLevel] = process.env.NO_COLOR ? [0, 0] : [chalk.level, chalkStderr.level];
const reader = new AbortController();

/** Colours for either stream. They are taken out again for one that does not show them. */
export const paint = new Chalk({ level: outLevel || errLevel ? 1 : 0 });

/** Aborts when whatever reads standard output has gone, as `head` does. */
export const readerLeft: AbortSignal = reader.signal;

const forStream = (level: number, lines: string | string[]): string => {
  const text = [lines].flat().join('\n');
  return `${level < paint.level ? stripVTControlCharacters(text) : text}\n`;
};

export function guardStreams(): void {
  process.stdout.on('error', () => reader.abort());
  process.stderr.on('error', () => {});
}

/** Keeps standard output for results: what a Gushfile or a job prints there goes to standard error. */
export function reserveStdout(): void {
  process.stdout.write = ((...args: Parameters<typeof writeOut>) => process.stderr.write(...args)) as typeof writeOut;
}

/** Resolves once the data has left, so that a slow reader holds the writer back. */
export function write(data: string | Uint8Array): Promise<void> {
  return new Promise((resolve) => (readerLeft.aborted ? resolve() : writeOut(data, () => resolve())));
}

export function printAndWait(lines: string | string[]): Promise<void> {
  return write(forStream(outLevel, lines));
}

export function print(lines: string | string[]): void {
  void printAndWait(lines);
}

export function tell(lines: string | string[]): void {
  process.stderr.write(forStream(errLevel, lines));
}

export function hint(text: string): void {
  tell(paint.dim(text));
}

/** JSON leaves these control characters as they are, and a terminal would act on them. */
export function toJson(value: unknown, indent?: number): string {
  return JSON.stringify(value, showAsJson, indent).replace(
    /[\u007f-\u009f]/g,
    (character) => `\\u00${character.charCodeAt(0).toString(16)}`,
  );
}

export function printJson(value: unknown): void {
  void write(`${toJson(value, 2)}\n`);
}

/** Prints an array, one item a line, without ever holding all of it as one text. */
export async function printJsonArray(
  items: Iterable<unknown> | AsyncIterable<unknown>,
  before = '',
  after = '',
): Promise<void> {
  let chunk = `${before}[`;
  let separator = '\n  ';
  for await (const item of items) {
    chunk += separator + toJson(item);
    separator = ',\n  ';
    if (chunk.length < CHUNK) continue;
    await write(chunk);
    if (readerLeft.aborted) return;
    chunk = '';
  }
  await write(`${chunk}${separator.startsWith(',') ? '\n' : ''}]${after}\n`);
}

/** `process.exit` would drop what a pipe has not taken yet. */
export async function flush(): Promise<void> {
  await Promise.all([write(''), new Promise((resolve) => process.stderr.write('', resolve))]);
}
