const [STUCK_AT, BEAT_AT, FALTERED_AT] = [0, 1, 2];

/** In milliseconds. Unlike `performance.now()` it is the same on every thread, and unlike the date it is never set. */
export function monotonic(): number {
  return Number(process.hrtime.bigint()) / 1e6;
}

/** What a worker and its heartbeat thread know of each other, in memory that both can read while either is busy. */
export class Pulse {
  readonly cells: Float64Array;
  readonly #lockDuration: number;

  constructor(lockDuration: number, cells?: Float64Array) {
    this.#lockDuration = lockDuration;
    this.cells = cells ?? new Float64Array(new SharedArrayBuffer(24));
    if (!cells) this.cells.set([Infinity, NaN, -Infinity]);
  }

  /** The time after which the worker counts as stuck. */
  get stuckAt(): number {
    return this.cells[STUCK_AT]!;
  }

  set stuckAt(time: number) {
    this.cells[STUCK_AT] = time;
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
