import { distance } from 'fastest-levenshtein';

const LISTED = 24;

const sorted = (word: string): string => word.split('').sort().join('');

/** The choice that a word was most likely meant to be, if any is close. */
export function nearest(word: string, choices: string[]): string | undefined {
  const typed = word.slice(0, 200).toLowerCase();
  let best: string | undefined;
  let least = Math.max(2, typed.length / 2) + 0.5;
  for (const choice of choices) {
    const known = choice.toLowerCase();
    // Swapped letters count as two edits, but are the likeliest slip.
    const apart = distance(typed, known) - (sorted(typed) === sorted(known) ? 0.25 : 0);
    if (apart < least) [best, least] = [choice, apart];
  }
  return best;
}

/** The closing sentence of an error about an unknown word: the nearest valid one, or else the choices. */
export function suggestion(word: string, choices: Iterable<string>): string {
  const all = [...choices];
  const best = nearest(word, all);
  if (best !== undefined) return ` Did you mean "${best}"?`;
  if (all.length === 0) return '';
  return ` Choose from: ${all.slice(0, LISTED).join(', ')}${all.length > LISTED ? ', …' : '.'}`;
}
