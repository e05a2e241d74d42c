/** Folds texts into a short one. Jobs make their outputs with it, and the model predicts them. */
export function digest(...parts) {
  let hash = 0x811c9dc5;
  for (const character of parts.flat(Infinity).join('|')) hash = Math.imul(hash ^ character.codePointAt(0), 0x01000193);
  return (hash >>> 0).toString(36);
}

/** One field of each of these outputs, with a map's items in line. */
export function pluck(outputs, field) {
  return outputs.flat().map((output) => output?.[field] ?? '-');
}
