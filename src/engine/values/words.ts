/** Counts and lists in messages. */

export function number(count: number): string {
  return String(count).replace(/\B(?=(\d{3})+$)/g, ',');
}

export function plural(count: number, noun: string): string {
  return `${number(count)} ${noun}${count === 1 ? '' : 's'}`;
}

/** `A, B, C and 4 more` */
export function firstOf(names: string[], shown = 3, show = (name: string): string => name): string {
  const rest = names.length - shown;
  return names.slice(0, shown).map(show).join(', ') + (rest > 0 ? ` and ${number(rest)} more` : '');
}
