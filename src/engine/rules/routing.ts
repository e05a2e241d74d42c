/** Giving ready jobs to leases. */
import type { NewLease } from '../backend.js';
import { uniqueId } from '../values/ids.js';
import { append } from '../values/ranges.js';
import { LOSSES_BEFORE_RUNNING_ALONE } from './conclude.js';
import type { Draft } from './draft.js';
import type { LeaseBody, Node, Parcel, Route } from './model.js';

type Tickets = NonNullable<LeaseBody['tickets']>;

/** Beyond this, limited jobs go to the queue together and join their lines as workers reach them. */
const MOST_JOINS_IN_A_WRITE = 1000;

export function routeOf(node: Node, now: number): Route {
  const { dueAt = 0 } = node.record;
  return { queue: node.queue, priority: node.spec.priority ?? 0, dueAt: dueAt > now ? dueAt : undefined };
}

export function isSameRoute(a: Route, b: Route): boolean {
  return a.queue === b.queue && a.priority === b.priority && a.dueAt === b.dueAt;
}

export function mustRunAlone(node: Node): boolean {
  return (node.record.losses ?? 0) >= LOSSES_BEFORE_RUNNING_ALONE;
}

/** The counted keys that a job needs. Everyone takes them in one order, so none deadlock; rates come last. */
export function keysOf({ spec }: Node): { key: string; capacity: number; per?: number }[] {
  const keys = (spec.limit ?? []).flatMap(({ key, concurrency, rate }) => [
    ...(concurrency === undefined ? [] : [{ key: `concurrency:${key}`, capacity: concurrency }]),
    ...(rate === undefined ? [] : [{ key: `rate:${rate.per}:${key}`, capacity: rate.max, per: rate.per }]),
  ]);
  keys.sort((a, b) => (a.key === b.key ? a.capacity - b.capacity : a.key < b.key ? -1 : 1));
  return keys.filter(({ key }, at) => key !== keys[at - 1]?.key);
}

/** Puts a job in line for the next key that it lacks, in a lease that lies dormant until it is granted. */
export function joinLine(draft: Draft, job: Node, held: Tickets): void {
  const node = draft.edit(job);
  const { key, capacity, per } = keysOf(node)[held.length]!;
  const holder = uniqueId();
  const body = {
    jobs: [node.index, node.index],
    tickets: [...held, { key, holder, per }],
    alone: mustRunAlone(node) || undefined,
  };
  const lease = draft.open(routeOf(node, draft.now), body, null);
  (draft.write.join ??= []).push({ key, holder, capacity, lease: lease.id });
  node.state = 'waiting';
  node.record.waits = 'limit';
}

export function leaveLines(draft: Draft, tickets: Tickets | undefined): void {
  for (const { key, holder } of tickets ?? []) (draft.write.leave ??= []).push({ key, holder });
}

/** A job has started: its rate keys stay held for their period, by leases of their own. Answers the other tickets. */
export function spendRates(draft: Draft, tickets: Tickets): Tickets {
  for (const ticket of tickets) {
    if (ticket.per !== undefined)
      draft.open(null, { chore: { is: 'cooldown' }, tickets: [ticket] }, draft.now + ticket.per);
  }
  return tickets.filter((ticket) => ticket.per === undefined);
}

/** Groups ready jobs by route, in the order in which they became ready. */
export class Outbox {
  #parcels: Map<string, Parcel> | undefined;
  #last: Parcel | undefined;

  constructor(parcels?: Parcel[]) {
    this.#parcels = parcels && new Map(parcels.map((parcel) => [keyOf(parcel), { ...parcel, jobs: [...parcel.jobs] }]));
  }

  /** Undefined for none. */
  get parcels(): Parcel[] | undefined {
    return this.#parcels && [...this.#parcels.values()];
  }

  /** A job that needs a lease to itself gets it at once. */
  add(draft: Draft, node: Node, route = routeOf(node, draft.now)): void {
    const mayJoin = route.dueAt === undefined && (draft.write.join?.length ?? 0) < MOST_JOINS_IN_A_WRITE;
    if (node.spec.limit?.length && mayJoin) return joinLine(draft, node, []);
    if (mustRunAlone(node)) return void draft.open(route, { jobs: [node.index, node.index], alone: true }, route.dueAt);
    if (!this.#last || !isSameRoute(this.#last, route)) {
      const { queue, priority, dueAt } = route;
      const key = keyOf(route);
      this.#last = (this.#parcels ??= new Map()).get(key) ?? { queue, priority, dueAt, jobs: [] };
      this.#parcels.set(key, this.#last!);
    }
    append(this.#last!.jobs, node.index);
  }

  hasMoreUrgentThan(priority: number): boolean {
    return this.parcels?.some((parcel) => parcel.dueAt === undefined && parcel.priority < priority) === true;
  }

  /** Answers the leases that it opens. */
  dispatch(draft: Draft): NewLease[] | undefined {
    const leases = this.parcels?.map((parcel) => draft.open(parcel, { jobs: parcel.jobs }, parcel.dueAt));
    this.#parcels = this.#last = undefined;
    return leases;
  }
}

const keyOf = ({ queue, priority, dueAt }: Route): string => `${priority}:${dueAt}:${queue}`;

export function dispatchAll(draft: Draft, nodes: Node[]): void {
  const outbox = new Outbox();
  for (const node of nodes) outbox.add(draft, node);
  outbox.dispatch(draft);
}
