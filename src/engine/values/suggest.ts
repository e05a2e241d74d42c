import { distance } from 'fastest-levenshtein';

const LISTED = 24;

/** The closing sentence of an error about an unknown word: the nearest valid one, or else the choices. */
export function suggestion(word: string, choices: Iterable<string>): string {
  const all = [...choices];
  const typed = word.slice(0, 200).toLowerCase();
  let nearest: string | undefined;
  let least = Math.max(2, typed.length / 2) + 0.5;
  for (const choice of all) {
    const apart = distance(typed, choice.toLowerCase());
    if (apart < least) [nearest, least] = [choice, apart];
  }
  if (nearest !== undefined) return ` Did you mean "${nearest}"?`;
  if (all.length === 0) return '';
  return ` Choose from: ${all.slice(0, LISTED).join(', ')}${all.length > LISTED ? ', …' : '.'}`;
}
