/** Weighs writes, and cuts one that would hold Redis for too long into parts. */
import type { Write } from '../../engine/backend.js';

/** Weights are in characters; a field or a command costs Redis about as much as this many of them. */
const FIELD = 200;
const COMMAND = 500;
/** The most that one script call takes on. */
export const CALL_WEIGHT = 4_000_000;
/** Less, since a part is also moved into and out of a list. */
const PART_WEIGHT = CALL_WEIGHT / 2;

type JobList = 'discard' | 'insert' | 'update';
type LeaseList = 'close' | 'rewrite' | 'open' | 'leave' | 'join';
type List = JobList | LeaseList;
type Item<L extends List> = NonNullable<Write[L]>[number];

const JOB_LISTS: JobList[] = ['discard', 'insert', 'update'];
const LEASE_LISTS: LeaseList[] = ['close', 'rewrite', 'open', 'leave', 'join'];

function weighValue(value: string | null | undefined): number {
  return value === undefined ? 0 : FIELD + (value?.length ?? 0);
}

const WEIGHTS: { [L in List]: (item: Item<L>) => number } = {
  discard: () => 4 * FIELD,
  insert: (job) =>
    FIELD + job.name.length + job.spec.length + job.input.length + weighValue(job.output) + job.record.length,
  update: (job) => weighValue(job.record) + weighValue(job.output) + weighValue(job.log),
  close: () => 2 * COMMAND,
  rewrite: ({ body }) => 2 * COMMAND + body.length,
  open: ({ body }) => 3 * COMMAND + body.length,
  leave: () => 4 * COMMAND,
  join: () => 8 * COMMAND,
};

function weighList<L extends List>(write: Write, list: L): number {
  const items = write[list] as Item<L>[] | undefined;
  if (!items) return 0;
  const weighItem = WEIGHTS[list];
  let weight = 0;
  for (const item of items) weight += weighItem(item);
  return weight;
}

function weighLists(write: Write, lists: List[]): number {
  return lists.reduce((weight, list) => weight + weighList(write, list), 0);
}

export function weigh(write: Write): number {
  const { head, create, lease, counters, count } = write;
  return (
    (head || write.remove ? 16 : 8) * COMMAND +
    (head ? head.meta.length + weighValue(head.output) + weighValue(head.error) : 0) +
    (create?.input.length ?? 0) +
    (lease?.body?.length ?? 0) +
    (counters ? Object.keys(counters).length * FIELD : 0) +
    (count?.length ?? 0) * COMMAND +
    weighLists(write, JOB_LISTS) +
    weighLists(write, LEASE_LISTS)
  );
}

function* slices<T>(items: T[], weighItem: (item: T) => number): Generator<T[]> {
  let from = 0;
  let weight = 0;
  for (const [index, item] of items.entries()) {
    weight += weighItem(item);
    if (weight < PART_WEIGHT && index < items.length - 1) continue;
    yield items.slice(from, index + 1);
    from = index + 1;
    weight = 0;
  }
}

function partsOf<L extends List>(write: Write, list: L): Write[] {
  const items = (write[list] ?? []) as Item<L>[];
  return [...slices(items, WEIGHTS[list])].map((slice) => ({ flow: write.flow, epoch: null, [list]: slice }));
}

/** What is decided and applied at once, and the parts that follow it through the flow's journal. */
export function split(write: Write): { first: Write; parts: Write[]; journal: 'jobs' | 'leases' } {
  const { flow, counters, remove } = write;
  const first: Write = { ...write, counters: undefined };
  const parts: Write[] = [];
  for (const list of JOB_LISTS) {
    if (!remove) parts.push(...partsOf(write, list));
    first[list] = undefined;
  }
  for (const slice of slices(Object.entries(remove ? {} : (counters ?? {})), () => FIELD)) {
    parts.push({ flow, epoch: null, counters: Object.fromEntries(slice) });
  }
  // Leases in a journal hold up every claim in the namespace, so they go there only if they must.
  if (weighLists(write, LEASE_LISTS) <= PART_WEIGHT) return { first, parts, journal: 'jobs' };
  for (const list of LEASE_LISTS) {
    parts.push(...partsOf(write, list));
    first[list] = undefined;
  }
  return { first, parts, journal: 'leases' };
}
