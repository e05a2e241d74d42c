/** Plans one write of a lease: records what ended, works out what follows, and starts or hands on what is ready. */
import type { NewLease, Write } from '../backend.js';
import { canRun } from '../job/execute.js';
import { advance } from '../rules/advance.js';
import { type Assignment, needAssignment, type Parents, type SharedParents } from '../rules/assignment.js';
import { conclude, declineDelay } from '../rules/conclude.js';
import { Draft, TO_DELIVER } from '../rules/draft.js';
import { delegate } from '../rules/external.js';
import { isAdvancing, type LeaseBody, type Node } from '../rules/model.js';
import { expireUnstarted, isOverdue } from '../rules/repair/decisions.js';
import {
  isSameRoute,
  joinLine,
  keysOf,
  leaveLines,
  mustRunAlone,
  Outbox,
  routeOf,
  spendRates,
} from '../rules/routing.js';
import { begin } from '../rules/transitions.js';
import { append, listOf, type Ranges, sizeOf, toRanges, withoutFirst } from '../values/ranges.js';
import type { Attempt } from './attempt.js';
import type { Holding } from './holding.js';
import { SLICE } from './pace.js';
import { RESERVATION_KEY, reserveIndexes } from './reservations.js';
import type { Workshop } from './workshop.js';

/** The most jobs that one write makes ready or passes over, which keeps it short for the store. */
const BUDGET = 1000;
/** The most jobs that a lease keeps for later in its slice. */
const MOST_KEPT = 2000;
/** While a wide fan is being made ready its jobs are gathered, for up to this long, to go out as one parcel. */
const GATHERING = 500;
/** However slow the store, a lease may start quick jobs in this many writes. */
const LEAST_ROUNDS = 4;

const unlessEmpty = <T>(list: T[]): T[] | undefined => (list.length > 0 ? list : undefined);

export class Step {
  readonly draft: Draft;
  readonly starts: Assignment[] = [];
  /** Attempts whose outcome this write records or drops. */
  readonly concluded = new Set<Attempt>();
  /** Attempts for whose sub-graphs it reserves indexes. */
  readonly reserving: Attempt[] = [];
  sharedParents: Map<number, Parents> | undefined;
  /** Leases on other queues that it opens as claimed by this worker. */
  onward: NewLease[] | undefined;
  /** The lease after the write. */
  body!: LeaseBody;
  vetted: number;
  /** Jobs go back to the queue while slow or unknown ones start here. */
  leavesWork = false;
  /** It keeps jobs for slots that the lease does not have yet. */
  countsOnMoreSlots = false;
  hasDispatched = false;
  readonly #shop: Workshop;
  readonly #holding: Holding;
  readonly #outbox: Outbox;
  #jobs: Ranges;
  #declinedUntil: number | undefined;
  #tickets: NonNullable<LeaseBody['tickets']>;

  constructor(shop: Workshop, holding: Holding, draft = new Draft(holding.view, shop.runtime.now())) {
    const { body } = holding;
    this.#shop = shop;
    this.#holding = holding;
    this.#outbox = new Outbox(body.outbox);
    this.#jobs = body.jobs ? [...body.jobs] : [];
    this.#tickets = body.tickets ?? [];
    this.vetted = holding.vetted;
    this.draft = draft;
    this.draft.budget = BUDGET;
    this.draft.queue = holding.route.queue;
    this.draft.owner = shop.remit.flowId === null ? null : shop.id;
    this.draft.tasks = body.tasks ? [...body.tasks] : [];
    this.draft.needsRepair = body.repair === true;
  }

  async plan(): Promise<void> {
    const { draft } = this;
    const { view } = this.#holding;
    this.#recordAttempts();
    if (isAdvancing(draft.flow)) {
      for (advance(draft); draft.wanted.size > 0; advance(draft)) await view.fetchWanted(draft);
      if (draft.unreadable) this.#shop.complain(`${draft.unreadable.message} The flow is left for another worker.`);
    }
    if (draft.needsRepair || !isAdvancing(draft.flow)) return this.#standBy();
    this.#sortReady();
    const isGathering =
      draft.tasks.length > 0 && !draft.unreadable && performance.now() - this.#holding.dispatchedAt < GATHERING;
    if (!isGathering) {
      if (this.#jobs.length > 0 && this.#mayStart()) await this.#startJobs();
      if (sizeOf(this.#jobs) > this.vetted || (this.#jobs.length > 0 && !this.#mayKeep())) await this.#parcelOut();
      const dispatched = this.#outbox.dispatch(draft);
      if (dispatched) this.#claimOnward(dispatched);
      this.hasDispatched = true;
    }
    this.#describeLease();
  }

  /** Whether the write would change nothing that the lease's last one did not. */
  get isIdle(): boolean {
    return (
      this.draft.isEmpty &&
      this.draft.budget === BUDGET &&
      !this.closes &&
      !this.#holding.body.tasks?.length &&
      !this.draft.needsRepair
    );
  }

  get isStumped(): boolean {
    return this.draft.unreadable !== undefined && this.hasDispatched;
  }

  get closes(): boolean {
    const { jobs, running, tasks, counts, outbox, repair, tickets } = this.body;
    return !(jobs ?? running ?? tasks ?? counts ?? outbox ?? repair ?? tickets);
  }

  seal(id: string, token: string, seq: number): Write {
    const write = this.#shop.runtime.seal(this.draft);
    write.lease = { id, token, seq, body: this.closes ? null : JSON.stringify(this.body) };
    if (this.reserving.length > 0) write.report = true;
    return write;
  }

  #recordAttempts(): void {
    const { draft } = this;
    for (const attempt of this.#holding.attempts) {
      const { outcome, node } = attempt;
      if (!attempt.isDisowned && (outcome || attempt.hasNotesDue)) attempt.writeNotes(draft);
      if (!outcome) continue;
      if (attempt.isDisowned) this.concluded.add(attempt);
      else if (outcome.is === 'expanded' && outcome.first === undefined) this.reserving.push(attempt);
      else {
        this.concluded.add(attempt);
        if (outcome.is === 'declined') this.#shop.complain(`${outcome.why} The job is left for another worker.`);
        if (outcome.is !== 'delegated' || node.record.doomed === 'abort') conclude(draft, node, outcome);
        else {
          delegate(draft, node, this.#tickets);
          this.#tickets = [];
        }
      }
    }
    if (this.reserving.length > 0) reserveIndexes(draft, this.reserving);
    if (this.concluded.size > 0 && this.concluded.size === this.#holding.attempts.length) this.#giveUpTickets();
  }

  /** A stopped flow, or one due for repair, only has results recorded: the repair that follows finds what is ready. */
  #standBy(): void {
    const { draft } = this;
    const reservation = draft.counts.get(RESERVATION_KEY);
    draft.counts.clear();
    if (reservation) draft.counts.set(RESERVATION_KEY, reservation);
    draft.tasks = [];
    this.#jobs = [];
    this.vetted = 0;
    this.#describeLease();
    this.body.outbox = undefined;
  }

  #sortReady(): void {
    const { route, body } = this.#holding;
    const { draft } = this;
    for (const node of draft.ready) {
      const target = routeOf(node, draft.now);
      const staysHere = isSameRoute(target, route) && !node.spec.limit && !body.alone && !mustRunAlone(node);
      if (staysHere) append(this.#jobs, node.index);
      else this.#outbox.add(draft, node, target);
    }
  }

  get #timeLeft(): number {
    const { begunAt } = this.#holding;
    return SLICE - (begunAt === undefined ? 0 : performance.now() - begunAt);
  }

  #mayStart(): boolean {
    const { queue, priority } = this.#holding.route;
    if (this.#shop.isClosing || this.#outbox.hasMoreUrgentThan(priority)) return false;
    if (this.#timeLeft > 0 || this.#shop.intake.isNextInLine(queue)) return true;
    // A slice that a slow store has used up would only be followed by more trips to it.
    const { rounds, jobTime, attempts } = this.#holding;
    const spent = attempts.reduce((sum, { took }) => sum + took, jobTime);
    return rounds < LEAST_ROUNDS && spent < SLICE && !this.#shop.intake.isPaused(queue);
  }

  #mayKeep(): boolean {
    return this.#timeLeft > 0 && this.#mayStart();
  }

  /** How many of the lease's jobs run once the write is stored. */
  get busy(): number {
    return this.#holding.attempts.length - this.concluded.size + this.starts.length;
  }

  async #startJobs(): Promise<void> {
    const { draft } = this;
    const holding = this.#holding;
    const shared: SharedParents = {
      get: (index) => this.sharedParents?.get(index) ?? holding.view.sharedParents.get(index),
      set: (index, parents) => (this.sharedParents ??= new Map()).set(index, parents),
    };
    holding.widest = Math.max(holding.widest, this.busy + sizeOf(this.#jobs));
    for (let passedOver = 0; this.#jobs.length > 0 && passedOver < BUDGET;) {
      holding.slots += this.#shop.slots.take(sizeOf(this.#jobs) - (holding.slots - this.busy));
      const spare = holding.slots - this.busy;
      if (spare <= 0) return;
      const indexes = listOf(this.#jobs, 0, spare);
      const nodes =
        draft.needAll(indexes, 'ready') ?? (await holding.view.satisfy(draft, () => draft.needAll(indexes, 'ready')));
      const startable = nodes.filter((node) => this.#admit(node));
      const gather = (): (Assignment | undefined)[] => startable.map((node) => needAssignment(draft, node, shared));
      let assignments = gather();
      if (draft.wanted.size > 0) assignments = await holding.view.satisfy(draft, gather);
      for (const assignment of assignments as Assignment[]) {
        assignment.node = begin(draft, assignment.node, this.#shop.address);
        this.starts.push(assignment);
      }
      if (startable.length > 0 && this.#tickets.length > 0) this.#tickets = spendRates(draft, this.#tickets);
      passedOver += nodes.length - startable.length;
      this.#jobs = withoutFirst(this.#jobs, nodes.length);
      this.vetted = Math.max(0, this.vetted - nodes.length);
    }
  }

  /** Whether the job can start here and now. If not, it is sent on its way. */
  #admit(node: Node): boolean {
    const { draft } = this;
    if (isOverdue(node.record, draft.now)) expireUnstarted(draft, node);
    else if (!canRun(this.#shop.runtime.registry, node)) {
      this.#shop.complain(`This worker lacks the class ${node.class}, and leaves its jobs for one that has it.`);
      this.#declinedUntil ??= draft.now + declineDelay();
      this.#outbox.add(draft, node, { ...this.#holding.route, dueAt: this.#declinedUntil });
    } else if (
      node.spec.limit &&
      node.record.external?.lease === undefined &&
      keysOf(node).length > this.#tickets.length
    ) {
      joinLine(draft, node, this.#tickets);
      this.#tickets = [];
    } else return true;
    return false;
  }

  /** Keeps the jobs that will start within the slice, and gives the rest to the queue before any job's code runs. */
  async #parcelOut(): Promise<void> {
    const { draft } = this;
    const { view, route } = this.#holding;
    const { pace } = this.#shop;
    const costs = this.#activeCosts();
    const timeLeft = this.#timeLeft;
    let capacity = this.#mayKeep() ? costs.reduce((sum, cost) => sum + timeLeft - cost, 0) : 0;
    const inherited = capacity > 0 && this.#holding.begunAt === undefined ? this.#timeToInherit() : 0;
    capacity += inherited;
    let kept = 0;
    if (capacity > 0) {
      const indexes = listOf(this.#jobs, 0, Math.min(MOST_KEPT, Math.ceil(capacity / costs[0]!)));
      const nodes =
        draft.needAll(indexes, 'ready') ?? (await view.satisfy(draft, () => draft.needAll(indexes, 'ready')));
      while (kept < nodes.length && (capacity -= pace.costOf(nodes[kept]!)) >= 0) kept++;
    }
    const rest = withoutFirst(this.#jobs, kept);
    this.#jobs = toRanges(listOf(this.#jobs, 0, kept));
    this.vetted = kept;
    this.countsOnMoreSlots = inherited > 0 && kept > 0;
    if (rest.length === 0) return;
    draft.open(route, { jobs: rest, alone: this.#holding.body.alone });
    this.leavesWork = this.starts.length > 0 && costs.some((cost) => cost >= SLICE);
  }

  /**
   * What will be left of a slice in the slots that the flow's earlier leases give up as their jobs end. Taking a new
   * lease for each of those would leave many narrow ones, which each write for a job or two.
   */
  #timeToInherit(): number {
    const { running, pace } = this.#shop;
    const { queue } = this.#holding.route;
    let time = 0;
    for (const { flowId, node } of running.items)
      if (flowId === this.draft.flow.id && node.queue === queue) time += Math.max(0, SLICE - pace.costOf(node));
    return time;
  }

  /** Spares leases the trip through the queue, if this worker has a slot and would be handed them next. */
  #claimOnward(dispatched: NewLease[]): void {
    const { slots, route } = this.#holding;
    const offers = this.draft.write.open!.filter((lease) => lease.delivery === TO_DELIVER);
    // A slow job here might block the event loop before they could be worked on.
    if (this.#activeCosts().some((cost) => cost >= SLICE))
      this.leavesWork ||= offers.length > 0 && this.starts.length > 0;
    else if (
      slots + this.#shop.slots.free > this.busy &&
      offers.every((lease) => lease.priority === route.priority && dispatched.includes(lease))
    ) {
      this.onward = offers.filter(this.#shop.intake.claimAhead);
    }
  }

  /** How long each job is expected to take that runs once the write is stored. */
  #activeCosts(): number[] {
    const active = [...this.#holding.attempts.filter((attempt) => !this.concluded.has(attempt)), ...this.starts];
    return active.map(({ node }) => this.#shop.pace.costOf(node));
  }

  #giveUpTickets(): void {
    leaveLines(this.draft, this.#tickets);
    this.#tickets = [];
  }

  #describeLease(): void {
    const { draft } = this;
    const { attempts, body } = this.#holding;
    if (this.busy === 0 && this.#jobs.length === 0) this.#giveUpTickets();
    const running: Ranges = [];
    for (const attempt of attempts)
      if (!attempt.isDisowned && !this.concluded.has(attempt)) append(running, attempt.node.index);
    for (const { node } of this.starts) append(running, node.index);
    this.body = {
      uid: body.uid,
      at: body.at,
      jobs: unlessEmpty(this.#jobs),
      running: unlessEmpty(running),
      tasks: unlessEmpty(draft.tasks),
      counts: draft.counts.size > 0 ? [...draft.counts.values()] : undefined,
      outbox: this.#outbox.parcels,
      repair: draft.needsRepair || undefined,
      tickets: unlessEmpty(this.#tickets),
      alone: body.alone,
    };
  }
}
