/** An ordered list of job indexes, as pairs of first and last: `[0, 0, 5, 9]` is 0, 5, 6, 7, 8, 9. */
export type Ranges = number[];

/** Without a list it makes one of the exact size: most stay at one pair, and a push takes room for seventeen values. */
export function append(ranges: Ranges | undefined, first: number, last = first): Ranges {
  if (!ranges) return [first, last];
  if (ranges.length > 0 && ranges[ranges.length - 1] === first - 1) ranges[ranges.length - 1] = last;
  else ranges.push(first, last);
  return ranges;
}

export function toRanges(indexes: Iterable<number>): Ranges {
  let ranges: Ranges | undefined;
  for (const index of indexes) ranges = append(ranges, index);
  return ranges ?? [];
}

export function span(first: number, count: number): Ranges {
  return count > 0 ? [first, first + count - 1] : [];
}

export function sizeOf(ranges: Ranges = []): number {
  let size = 0;
  for (let at = 0; at < ranges.length; at += 2) size += ranges[at + 1]! - ranges[at]! + 1;
  return size;
}

/** The indexes from position `start`, at most `count` of them. */
export function listOf(ranges: Ranges = [], start = 0, count = Infinity): number[] {
  // Most lists are of one job.
  if (ranges.length === 2 && ranges[0] === ranges[1] && start === 0 && count > 0) return [ranges[0]!];
  const list: number[] = [];
  let skip = start;
  for (let at = 0; at < ranges.length && list.length < count; at += 2) {
    const first = ranges[at]!;
    const last = ranges[at + 1]!;
    for (let index = first + skip; index <= last && list.length < count; index++) list.push(index);
    skip = Math.max(0, skip - (last - first + 1));
  }
  return list;
}

export function withoutFirst(ranges: Ranges, count: number): Ranges {
  let skip = count;
  for (let at = 0; at < ranges.length; at += 2) {
    const size = ranges[at + 1]! - ranges[at]! + 1;
    if (skip < size) return [ranges[at]! + skip].concat(ranges.slice(at + 1));
    skip -= size;
  }
  return [];
}
