/** When this process's event loop counts as stuck for good, so that its threads stop renewing what it holds. */

/** In milliseconds. Unlike `performance.now()` it is the same on every thread, and unlike the date it is never set. */
export function monotonic(): number {
  return Number(process.hrtime.bigint()) / 1e6;
}

/** One time, in memory that a thread can read while the event loop is busy. */
export const stuckAt = new Float64Array(new SharedArrayBuffer(8)).fill(Infinity);

const deadlines = new Set<{ at: number }>();

/** Has it count as stuck after this long, unless the function that this answers is called first. */
export function stuckAfter(delay: number): () => void {
  const deadline = { at: monotonic() + delay };
  deadlines.add(deadline);
  stuckAt[0] = Math.min(stuckAt[0]!, deadline.at);
  return () => {
    deadlines.delete(deadline);
    if (deadline.at === stuckAt[0])
      stuckAt[0] = [...deadlines].reduce((first, { at }) => Math.min(first, at), Infinity);
  };
}

/** For a thread, which is given the main thread's `stuckAt`. */
export function isStuck(cell: Float64Array): boolean {
  return monotonic() >= cell[0]!;
}
