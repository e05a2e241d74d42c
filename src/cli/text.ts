/** Makes values fit to read on a terminal. */
import { stripVTControlCharacters } from 'node:util';
import { formatDuration } from '../engine/values/duration.js';
import { showAsJson } from '../engine/values/printable.js';
import { firstOf } from '../engine/values/words.js';

export { number, plural } from '../engine/values/words.js';

const GENERATED_ID = /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/;

function hidePasswords(text: string): string {
  return text.replace(/(:\/\/[^\s:/@]*:)[^\s/"']*@/g, '$1***@').replace(/([?&]\w*password=)[^\s&"']*/gi, '$1***');
}

/** A user's text, with nothing left in it that a terminal would act on. It keeps its lines. */
export function cleanLines(text: string): string[] {
  return hidePasswords(stripVTControlCharacters(text))
    .split(/\r\n?|\n/)
    .map((line) => line.replaceAll('\t', '  ').replace(/[\p{Cc}\p{Bidi_C}]/gu, ''));
}

/** The same on one line, of at most `max` characters. */
export function clean(text: string, max = 400): string {
  const line = cleanLines(text).join(' ');
  return line.length > max ? `${line.slice(0, max - 1).replace(/\p{Cs}$/u, '')}…` : line;
}

export function preview(value: unknown, max?: number): string {
  return clean(JSON.stringify(value, showAsJson) ?? 'null', max);
}

/** Commands take the start of a generated id. A script gets all of it, which can never become ambiguous. */
export function shortId(id: string, stream: NodeJS.WriteStream = process.stdout): string {
  return stream.isTTY && GENERATED_ID.test(id) ? id.slice(0, 8) : clean(id);
}

export function someOf(names: string[], shown?: number): string {
  return firstOf(names, shown, (name) => clean(name, 60));
}

/** Up to now, if it has not ended. */
export function elapsed({ startedAt, finishedAt }: { startedAt: string | null; finishedAt: string | null }): string {
  if (startedAt === null) return '';
  return formatDuration(
    Math.max(0, (finishedAt === null ? Date.now() : Date.parse(finishedAt)) - Date.parse(startedAt)),
  );
}

/** `5m ago`, `in 2h` */
export function fromNow(time: string): string {
  const ahead = Date.parse(time) - Date.now();
  if (Math.abs(ahead) < 1000) return 'just now';
  const span = formatDuration(Math.abs(ahead)).replace(/\.\d/, '');
  return ahead < 0 ? `${span} ago` : `in ${span}`;
}

/** `2031-05-04 13:02:59`, in the local time zone. */
export function localTime(time: string): string {
  const date = new Date(time);
  return new Date(date.getTime() - date.getTimezoneOffset() * 60_000).toISOString().slice(0, 19).replace('T', ' ');
}

/** For a column: short on a terminal, and exact in a pipe. */
export function moment(time: string | null): string {
  if (time === null) return '';
  return process.stdout.isTTY ? fromNow(time) : time;
}
