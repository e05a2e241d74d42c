import { monotonic } from '../runtime/stuck.js';

const [BEAT_AT, FALTERED_AT] = [0, 1];

/** What a worker and its heartbeat thread know of each other, in memory that both can read while either is busy. */
export class Pulse {
  readonly cells: Float64Array;
  readonly #lockDuration: number;

  constructor(lockDuration: number, cells?: Float64Array) {
    this.#lockDuration = lockDuration;
    this.cells = cells ?? new Float64Array(new SharedArrayBuffer(16));
    if (!cells) this.cells.set([NaN, -Infinity]);
  }

  /** Whether the store has answered for long enough that every living worker has renewed its presence. */
  get isSteady(): boolean {
    const recently = monotonic() - this.#lockDuration / 2;
    return this.cells[BEAT_AT]! > recently && this.cells[FALTERED_AT]! < recently;
  }

  falter(): void {
    this.cells[FALTERED_AT] = monotonic();
  }

  /** Notes a renewal, and answers whether the presence may have expired before it. */
  beat(sentAt: number): boolean {
    const gap = monotonic() - this.cells[BEAT_AT]!;
    if (gap > this.#lockDuration * 0.75) this.falter();
    this.cells[BEAT_AT] = sentAt;
    return gap > this.#lockDuration;
  }
}
