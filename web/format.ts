import { duration } from '../src/viz/look.js';

export { number, plural } from '../src/viz/look.js';

export const capitalized = (word: string): string => word[0]!.toUpperCase() + word.slice(1);

/** Up to now, if there is no end. */
export function between(start: string | null, end: string | null = null): string {
  return start === null ? '' : duration(Math.max(0, (end === null ? Date.now() : Date.parse(end)) - Date.parse(start)));
}

export function shortId(id: string): string {
  return /^[0-9a-f]{8}-[0-9a-f-]{27}$/.test(id) ? id.slice(0, 8) : id;
}
