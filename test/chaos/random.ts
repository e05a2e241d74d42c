import { createHash } from 'node:crypto';

/** A stream of choices that its seed decides. */
export class Random {
  readonly #seed: string;
  #drawn = 0;

  constructor(seed: string | number) {
    this.#seed = String(seed);
  }

  /** A stream of its own, so that the timing of one user does not change what another draws. */
  fork(label: string | number) {
    return new Random(`${this.#seed}/${label}`);
  }

  /** From `least` to `most`, both included. */
  int(least: number, most: number) {
    const bits = createHash('sha1')
      .update(`${this.#seed}:${this.#drawn++}`)
      .digest()
      .readUInt32BE();
    return least + (bits % (most - least + 1));
  }

  chance(percent: number) {
    return this.int(1, 100) <= percent;
  }

  pick<T>(choices: readonly T[]) {
    return choices[this.int(0, choices.length - 1)]!;
  }

  shuffle<T>(items: readonly T[]) {
    const left = [...items];
    return items.map(() => left.splice(this.int(0, left.length - 1), 1)[0]!);
  }
}
