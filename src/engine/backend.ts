/**
 * The seam between the engine and a backend. A store knows nothing of graphs: it keeps rows, checks guards, adds to
 * counters and keeps lines. Fields typed `Opaque` come back exactly as they were given.
 *
 * No string holds U+0000 or a lone surrogate. Times are whole milliseconds on the store's clock.
 *
 * Every method settles within seconds, whatever the network does, and fails only with a `BackendError` or a
 * `FormatError`. The engine repeats a call that failed as `transient`, so any call may be applied twice. A backend
 * reconnects by itself for as long as it is open.
 */
import type { FlowStatus, JobState } from './states.js';

export type Opaque = string;

/** The version of the stored format that this code reads and writes. */
export const FORMAT_VERSION = 1;

/** A claim brings along the jobs of a flow that has no more than this many. */
export const SMALL_FLOW = 16;

/**
 * Numbers of jobs, under `<state>:<queue>` and `total:<queue>`. Pending jobs have no entry: they are what the other
 * states leave of the total. Reads leave out entries that are zero.
 */
export type Tally = Record<string, number>;

/** The part of a flow that changes. */
export interface FlowHead {
  /** Random, and new with every change of the head. */
  epoch: string;
  /** Every job of a `finished` flow has settled. */
  status: FlowStatus;
  startedAt: number | null;
  finishedAt: number | null;
  expiresAt: number | null;
  /** At most one flow has a given key at a time. */
  uniqueKey: string | null;
  meta: Opaque;
  output: Opaque | null;
  error: Opaque | null;
}

export interface NewFlow {
  name: string;
  /** The time of creation in microseconds, which orders lists. Equal positions are ordered by id. */
  position: number;
  input: Opaque;
}

export interface FlowRow extends FlowHead, NewFlow {
  id: string;
  tally: Tally;
}

export interface JobChange {
  index: number;
  state: JobState;
  record: Opaque;
  /** Left out, these keep their stored value; null erases it. */
  output?: Opaque | null;
  log?: Opaque | null;
}

export interface JobRow {
  /** Its place in the flow, from 0. There may be gaps. */
  index: number;
  name: string;
  /** Empty for a hidden node, which `scanJobs` leaves out. */
  class: string;
  queue: string;
  spec: Opaque;
  input: Opaque;
  state: JobState;
  /** Empty until something happens to the job. */
  record: Opaque;
  /** Undefined if it was not asked for. */
  output?: Opaque | null;
}

export interface NewLease {
  id: string;
  /** Null for a chore, which any worker does when it is due. */
  queue: string | null;
  priority: number;
  body: Opaque;
  /** The delivery that offers it, or null while it lies dormant. */
  delivery: string | null;
  /** The worker that has claimed it, or for which it is reserved. */
  holder: string | null;
  /** Set by a claim; it fences the holder's writes. */
  token: string | null;
  /** When `dueLeases` returns it; null for never. */
  checkAt: number | null;
}

export interface LeaseRow extends NewLease {
  /** A lease may outlive its flow. */
  flow: string;
  /** The number of writes made under it. */
  seq: number;
  /** What the last of those writes' `count` answered. */
  counted: number[];
}

/** A place in the line for a counted key. */
export interface Ticket {
  key: string;
  holder: string;
}

/** One atomic change to one flow, of any size. A store applies its parts in the order in which they stand here. */
export interface Write {
  flow: string;
  /** The epoch that the flow must have. Null only with `create`, or for a write of nothing but leases and tickets. */
  epoch: string | null;
  /** The lease under which it is made. `seq` is one more than the stored one; a null body closes the lease. */
  lease?: { id: string; token: string; seq: number; body: Opaque | null };
  /** Comes with `head`. */
  create?: NewFlow;
  head?: FlowHead;
  /** Jobs to delete. */
  discard?: number[];
  /**
   * New jobs, only with `head` or `lease`, by which a repeat is known. No index is used twice in a flow's life, nor
   * appears in `update` or `discard` of the same write.
   */
  insert?: JobRow[];
  /** Changes to stored jobs, at most one for each. */
  update?: JobChange[];
  /** Added to the flow's tally and to the namespace's. */
  tally?: Tally;
  /** Replaces all of the flow's counters. */
  counters?: Record<string, number>;
  /** Adds to counters, which start at 0, each key at most once. Only under a lease that stays open. */
  count?: [key: string, amount: number][];
  /** Other leases of the flow to delete. Missing ones are passed over. */
  close?: string[];
  /** Other leases of the flow whose body is replaced. Missing ones are passed over. */
  rewrite?: { id: string; body: Opaque }[];
  open?: NewLease[];
  /** Gives up keys, held or still waited for. Missing tickets are passed over. */
  leave?: Ticket[];
  /**
   * Joins the back of a key's line. Once `leave` and `join` are applied, and while a touched key has fewer holders
   * than the capacity of its first waiter, that waiter becomes a holder and its lease is due now.
   */
  join?: (Ticket & { capacity: number; lease: string })[];
  /** Deletes the flow with its jobs, counters and unique key, and takes its tally off the namespace's. */
  remove?: true;
  /** Published if the write is applied. */
  notice?: string;
  /** Asks for the flow's tally in the verdict. */
  report?: true;
}

/**
 * The answer to a write. A store decides it in this order, and changes nothing before step 6:
 *
 * 1. With `lease`: `revoked` if it is missing or has another token; `ok`, with the stored `counted`, if its `seq` is
 *    the write's (a repeat); `revoked` if its `seq` is not the one before.
 * 2. With `head`: `ok` if the flow already has that head's epoch (a repeat).
 * 3. With `create`: `exists` if there is a flow of this id.
 * 4. With `epoch`: `stale` if the flow is missing or has another epoch.
 * 5. With `head.uniqueKey`: `overlap` if another flow has it.
 * 6. `ok`.
 */
export type Verdict =
  | { is: 'ok'; counted: number[]; /** Some waiter became a holder. */ granted: boolean; tally?: Tally }
  | { is: 'revoked' | 'exists' | 'stale' }
  | { is: 'overlap'; flow: string };

/**
 * Succeeds if the lease has no token and has this delivery (null matches null), or has this token already. It then has
 * the claim's holder, token and `checkAt`.
 */
export interface Claim {
  id: string;
  delivery: string | null;
  holder: string;
  token: string;
  checkAt: number;
}

/** One consistent picture of a lease and its flow. */
export interface Claimed {
  lease: LeaseRow;
  flow: FlowRow | null;
  /** All the jobs of a flow whose indexes are all below `SMALL_FLOW`, without outputs; else none. */
  jobs: JobRow[];
}

/** Applied only if the lease still has the token and delivery of `from`. */
export interface Amendment {
  id: string;
  from: Pick<NewLease, 'token' | 'delivery'>;
  to: Pick<NewLease, 'token' | 'delivery' | 'holder' | 'checkAt'>;
}

export interface FlowFilter {
  statuses?: FlowStatus[];
  name?: string;
  /** Bounds on `position`: the first inclusive, the second exclusive. */
  since?: number;
  until?: number;
}

export interface FlowPage {
  offset: number;
  limit: number;
  order: 'asc' | 'desc';
}

export interface JobFilter {
  flow?: string;
  /** Only with `flow`. */
  name?: string;
  states?: JobState[];
  class?: string;
  queue?: string;
}

export interface JobScan {
  /** Newest flow first, then by index, without outputs. There may be fewer than the limit, even none, before the end. */
  jobs: { flow: string; job: JobRow }[];
  /** Null at the end. */
  cursor: string | null;
}

/** A small value outside any flow: a worker's presence, a lock, a schedule. One that has expired does not exist. */
export interface Entry {
  key: string;
  value: Opaque;
  expiresAt: number | null;
}

export interface EntryChange {
  kind: string;
  key: string;
  /** Null deletes the entry. */
  value: Opaque | null;
  /** Milliseconds until it expires; never if left out. */
  ttl?: number;
  /** The value that it must have, null for none. A change to the value that it already has succeeds regardless. */
  expect?: Opaque | null;
}

/** Something that `gush doctor` reports about the server. */
export interface Finding {
  check: string;
  level: 'ok' | 'warning' | 'error';
  message: string;
  cure?: string;
}

export interface Store {
  now(): Promise<number>;
  /** Applies each write on its own, in order, and answers each. One flow may have several. */
  write(writes: Write[]): Promise<Verdict[]>;

  readFlows(ids: string[]): Promise<(FlowRow | null)[]>;
  /** Ids that begin with a prefix, in the order of their bytes. */
  matchFlows(prefix: string, limit: number): Promise<string[]>;
  listFlows(filter: FlowFilter, page: FlowPage): Promise<FlowRow[]>;
  countFlows(filter: FlowFilter): Promise<number>;
  /** Flows whose `expiresAt` has come, earliest first. */
  expiredFlows(offset: number, limit: number): Promise<FlowRow[]>;
  /** The sum of all flows' tallies. */
  tally(): Promise<Tally>;

  /** Those of the jobs that exist, in the order asked for. The engine asks for at most 2,000 at a time. */
  readJobs(flow: string, indexes: number[], options: { outputs: boolean }): Promise<JobRow[]>;
  readLogs(flow: string, indexes: number[]): Promise<(Opaque | null)[]>;
  scanJobs(filter: JobFilter, cursor: string | null, limit: number): Promise<JobScan>;

  claim(claims: Claim[]): Promise<(Claimed | null)[]>;
  amendLeases(amendments: Amendment[]): Promise<boolean[]>;
  /** Every lease of these flows, ordered by id within a flow. */
  leasesOf(flows: string[]): Promise<LeaseRow[]>;
  /**
   * Leases whose `checkAt` has come, by `checkAt` and then id, as they were before the call. Their `checkAt` moves to
   * `postpone` from now, so that one caller deals with each. `next` is the earliest `checkAt` afterwards.
   */
  dueLeases(limit: number, postpone: number): Promise<{ leases: LeaseRow[]; next: number | null; now: number }>;

  /** The entries of one kind by key, or only those with the given keys. */
  readEntries(kind: string, keys?: string[]): Promise<Entry[]>;
  /** False if `expect` did not hold. */
  putEntry(change: EntryChange): Promise<boolean>;

  /** Notices are hints, and may be lost. Each is one line of at most 1,000 bytes. */
  publish(notice: string): Promise<void>;
  /**
   * Calls the listener with every notice of the namespace, this process's too, and with null when some may have been
   * missed. Resolves once it listens, with a function that ends the subscription.
   */
  subscribe(listener: (notice: string | null) => void): Promise<() => void>;

  /** Brings the stored format up to `FORMAT_VERSION`. `from` is 0 for a store that was empty when it was opened. */
  migrate(): Promise<{ from: number; to: number }>;
  diagnose(): Promise<Finding[]>;
}

/** Offers some leases of one queue and priority. It may arrive twice; the claim decides who has them. */
export interface Delivery {
  id: string;
  queue: string;
  /** From -1,000,000 to 1,000,000. Lower goes first, and equal ones in the order added. */
  priority: number;
  leases: string[];
}

export interface Taken extends Pick<Delivery, 'id' | 'leases'> {
  /** Ends the delivery or, given leases that are still on offer, returns it with those to the front of its priority. */
  finish(rest: string[]): Promise<void>;
}

export interface Consumer {
  /** The next delivery, or null if there is none or the queue is paused. Does not wait. */
  take(): Promise<Taken | null>;
  /**
   * Resolves when `take` may have something, including what came since the last `take`; within a few seconds
   * regardless, and at once on `close`. One call at a time.
   */
  wait(): Promise<void>;
  /** Hands a wake-up that this worker has no slot for to another consumer. */
  passOn(): Promise<void>;
  close(): Promise<void>;
}

/** Deliveries are added after the store has recorded their leases, and are never delayed. */
export interface Queue {
  add(deliveries: Delivery[]): Promise<void>;
  /** Whether each delivery can still be taken. */
  has(deliveries: Pick<Delivery, 'id' | 'queue'>[]): Promise<boolean[]>;
  /** Takes deleted leases out of a waiting delivery, and removes it if that leaves none. */
  withdraw(delivery: Omit<Delivery, 'priority'>): Promise<void>;
  setPaused(queue: string, paused: boolean): Promise<void>;
  arePaused(queues: string[]): Promise<boolean[]>;
  consume(queue: string): Consumer;
}

/** A plain BullMQ queue on the backend's server. Redis goes by `prefix`, PostgreSQL by `schema`. */
export interface ForeignAddress {
  queue: string;
  prefix?: string | undefined;
  schema?: string | undefined;
}

export type ForeignJob =
  | { is: 'pending' }
  | { is: 'completed'; at: number; /** JSON. */ value: string }
  | { is: 'failed'; at: number; reason: string; stack: string | undefined };

/** The queues of workers that know nothing of gush. */
export interface ForeignQueues {
  /** Adds a job that stays until it is removed, unless one has this id. `data` is JSON. */
  add(address: ForeignAddress, id: string, name: string, data: string): Promise<void>;
  read(address: ForeignAddress, id: string): Promise<ForeignJob | null>;
  /** Passes over a job that is missing, or that a worker is running. */
  remove(address: ForeignAddress, id: string): Promise<void>;
  /** Tells of jobs that end or are removed, until the signal. It may miss some, and never rejects. */
  watch(address: ForeignAddress, onEnd: (id: string) => void, signal: AbortSignal): Promise<void>;
}

export interface Backend {
  readonly store: Store;
  readonly queue: Queue;
  /** Without it, external steps are refused. */
  readonly foreign?: ForeignQueues;
  /** Lets go of every connection and timer within a second, even if the server is down. */
  close(): Promise<void>;
}

/** Where a backend lives. Plain data, since a worker's heartbeat thread opens its own connection from it. */
export type Target =
  | { kind: 'sqlite'; /** Absolute, or `:memory:`. */ path: string }
  | { kind: 'redis' | 'postgres'; url: string }
  | { kind: 'redis' | 'postgres'; connection: Record<string, unknown> }
  /** The URL of a module whose default export is an `OpenBackend`. */
  | { kind: 'custom'; module: string; options?: unknown };

export interface BackendOptions {
  /** Letters, digits, `_`, `-` and `.`, at most 40. */
  namespace: string;
  /** Bounds how long a delivery that was taken and never finished stays out of the queue. */
  lockDuration: number;
  /** The most connections in a PostgreSQL pool. */
  poolSize: number;
  /** Opens a store of an older format, for `migrate`. */
  forMigration?: boolean;
  /** Refuses an empty store, in place of setting it up. */
  mustExist?: boolean;
}

/**
 * Connects, sets up an empty store, and refuses another format with a `FormatError`. Fails within seconds, leaving
 * nothing open, if the server cannot be reached.
 */
export type OpenBackend = (target: Target, options: BackendOptions) => Promise<Backend>;
