import { setTimeout as sleep } from 'node:timers/promises';
import { noteActivity } from '../activity/recorder.js';
import type { Claim, Claimed, Verdict, Write } from '../backend.js';
import { isGushError, ShutdownError } from '../errors.js';
import { followUps } from '../rules/advance.js';
import type { Assignment } from '../rules/assignment.js';
import { declineDelay } from '../rules/conclude.js';
import type { Draft } from '../rules/draft.js';
import { type FlowState, type LeaseBody, type Node, type Route, toFlowState } from '../rules/model.js';
import { catchUp } from '../rules/repair/lifecycle.js';
import { POLL_INTERVAL } from '../runtime/committer.js';
import { operate, outwaitHold } from '../runtime/operate.js';
import { Bell } from '../timing.js';
import { type FlowView, Outdated } from '../runtime/view.js';
import type { Observer } from '../runtime/watcher.js';
import { hasEnded } from '../states.js';
import { Attempt } from './attempt.js';
import { disown, type Holding, matchAttempts } from './holding.js';
import { logHappenings } from './log.js';
import { SLICE } from './pace.js';
import { placeReservations } from './reservations.js';
import { awaitSolitude } from './solitude.js';
import { Step } from './step.js';
import type { Workshop } from './workshop.js';

const RETRY_DELAY = 250;

/**
 * Works through one claimed lease, a write at a time, until nothing is left in it. Whenever the flow turns out to have
 * changed, it reads the lease again and plans anew; results that are not stored yet are kept.
 */
export class LeaseRun implements Observer {
  /** The flow's id. */
  readonly id: string;
  readonly #shop: Workshop;
  readonly #claim: Claim;
  readonly #bell = new Bell();
  /** `view` and `body` are set when a claim is taken in. */
  readonly #holding: Holding;
  #seq = 0;
  #isStale = false;
  #isOver = false;
  #isWatching = false;
  #opening: Step | undefined;

  constructor(shop: Workshop, claim: Claim, flowId: string, route: Route, slots: number) {
    this.id = flowId;
    this.#shop = shop;
    this.#claim = claim;
    this.#holding = {
      route,
      view: undefined,
      body: undefined,
      attempts: [],
      slots,
      begunAt: undefined,
      rounds: 0,
      jobTime: 0,
      dispatchedAt: performance.now(),
      vetted: 0,
      widest: 1,
    } as unknown as Holding;
  }

  /** Plans the lease's first step into the write that creates its flow, and has that write open it as claimed. */
  async open(draft: Draft): Promise<void> {
    const holding = this.#holding;
    holding.view = draft.known as FlowView;
    holding.body = { uid: draft.flow.meta.uid, at: draft.now };
    const step = (this.#opening = new Step(this.#shop, holding, draft));
    await step.plan();
    if (!step.closes) Object.assign(draft.open(holding.route, step.body), this.#claim);
  }

  /** Goes on from `open`. Never rejects. */
  async runOpened(verdict: Verdict | undefined): Promise<void> {
    const step = this.#opening!;
    this.#opening = undefined;
    if (verdict?.is !== 'ok') {
      this.#isStale = true;
      this.#handOn(step);
    } else {
      this.#absorb(step, verdict);
      this.#shop.views.share(this.#holding.view);
      await this.#carryOut(step);
    }
    return this.run();
  }

  /** For a lease that another's write has opened as claimed. Never rejects. */
  runAdopted(body: string, view: FlowView | undefined): Promise<void> {
    if (view) Object.assign(this.#holding, { view, body: JSON.parse(body) as LeaseBody });
    else this.#isStale = true;
    return this.run();
  }

  /** Never rejects. */
  async run(first?: Claimed): Promise<void> {
    const holding = this.#holding;
    for (
      let claimed: Claimed | undefined = first, faults = 0;
      !this.#isOver && !this.#shop.isClosed;
      claimed = undefined
    ) {
      try {
        if (claimed) await this.#takeIn(claimed);
        else if (this.#isStale) await this.#takeIn(await this.#claimAgain());
        if (!this.#isStale && !this.#isOver) await this.#step();
        if (!this.#isStale) faults = 0;
      } catch (error) {
        await this.#recover(error, ++faults);
      }
    }
    this.#shop.slots.unbook(this.#bell.ring);
    if (holding.attempts.length > 0) await this.#stopAttempts();
    if (this.#isWatching) this.#shop.runtime.watcher.remove(this);
    this.#shop.pace.noteWidth(holding.widest);
    this.#shop.slots.give(holding.slots);
  }

  /** Has the lease look at its flow and its worker again. */
  wake(): void {
    this.#bell.ring();
  }

  /** Has it read the lease again, which may have been changed or taken away. */
  recheck(): void {
    this.#isStale = true;
    this.#bell.ring();
  }

  see(flow: FlowState | null): void {
    if (flow?.epoch !== this.#holding.view.flow.epoch) this.recheck();
  }

  /** The worker's grace is running out: its jobs are told to stop, and will run again elsewhere at no cost. */
  interrupt(patience: number): void {
    const reason = new ShutdownError('The worker is closing.');
    for (const attempt of this.#holding.attempts) attempt.interrupt(reason, patience);
  }

  #claimAgain(): Promise<Claimed | null> {
    const { runtime } = this.#shop;
    return runtime.connection.claim({ ...this.#claim, checkAt: runtime.now() + runtime.checkInterval });
  }

  async #takeIn(claimed: Claimed | null): Promise<void> {
    if (!claimed) return void (this.#isOver = true);
    const { lease } = claimed;
    const holding = this.#holding;
    const body = JSON.parse(lease.body) as LeaseBody;
    const flow = claimed.flow && toFlowState(claimed.flow);
    this.#seq = lease.seq;
    if (flow?.meta.uid !== body.uid) return this.#abandon(body);
    this.#isStale = flow.meta.heldUntil !== undefined;
    if (this.#isStale) return outwaitHold(this.#shop.runtime, flow);
    const view = (holding.view = this.#shop.views.for(claimed, flow, body));
    if (body.counts) body.tasks = [...(body.tasks ?? []), ...followUps(body.counts, lease.counted, view.counters)];
    holding.body = body;
    holding.vetted = 0;
    if (body.running || holding.attempts.length > 0)
      for (const node of await matchAttempts(holding)) this.#noteLoss(node);
    const needsSolitude = body.alone && body.jobs?.length && !this.#shop.isClosing;
    if (needsSolitude && !(await awaitSolitude(this.#shop, holding))) this.#isOver = await this.#handBack();
  }

  #noteLoss(node: Node): void {
    const facts = { flow: this.id, job: node.name, worker: node.record.worker };
    this.#shop.runtime.logger.warn(facts, 'A job lost its worker');
    this.#addAttempt(node).outcome = { is: 'lost' };
  }

  async #stopAttempts(): Promise<void> {
    const { attempts } = this.#holding;
    for (const attempt of attempts) disown(attempt, this.#shop.isClosed ? 0 : undefined);
    while (attempts.some((attempt) => !attempt.outcome)) await this.#bell.wait();
  }

  /** The flow is gone. Its jobs are stopped, and then their keys given up. */
  async #abandon({ tickets = [] }: LeaseBody): Promise<void> {
    await this.#stopAttempts();
    const { id, token } = this.#claim;
    const leave = tickets.map(({ key, holder }) => ({ key, holder }));
    await this.#send({ flow: this.id, epoch: null, lease: { id, token, seq: this.#seq + 1, body: null }, leave });
    this.#isOver = true;
  }

  async #step(): Promise<void> {
    const holding = this.#holding;
    const { runtime, views, slots } = this.#shop;
    if (holding.body.repair) {
      this.#isStale = true;
      await operate(runtime, this.id, holding.body.uid, catchUp);
      return;
    }
    for (let attempt; (attempt = holding.attempts.find((one) => one.lacksEarlierLog));) await attempt.readEarlierLog();
    holding.view = views.renewed(holding.view);
    const plannedAt = performance.now();
    const step = new Step(this.#shop, holding);
    await step.plan();
    // Slow jobs' slots are filled again while their results are stored. Quick ones keep theirs for what follows.
    // A job that runs alone must not be blamed for the next one, so it has the worker until its result is safe.
    if (this.#isWatching && !holding.body.alone) this.#keepSlots(step.busy);
    if (step.countsOnMoreSlots) slots.book(this.#bell.ring, SLICE);
    else if (step.vetted === 0) slots.unbook(this.#bell.ring);
    if (!step.isIdle) {
      const verdict = await this.#send(step.seal(this.#claim.id, this.#claim.token, this.#seq + 1));
      if (verdict.is === 'stale') return void (this.#isStale = true);
      if (verdict.is !== 'ok') {
        this.#isOver = true;
        return this.#handOn(step);
      }
      this.#seq++;
      if (step.starts.length > 0) this.#shop.pace.noteTrip(performance.now() - plannedAt);
      this.#absorb(step, verdict);
      runtime.committed(step.draft, verdict);
    } else this.#moveOn(step);
    return this.#carryOut(step);
  }

  async #carryOut(step: Step): Promise<void> {
    // A peer whose wake-up was taken by this process must hear of the work before a job here blocks the event loop.
    if (step.leavesWork) await this.#shop.runtime.notices.publish('work');
    if (step.starts.length > 0) this.#holding.rounds++;
    for (const assignment of step.starts) this.#launch(assignment);
    if (step.onward?.length) {
      this.#keepSlots(this.#holding.attempts.length);
      this.#handOn(step, this.#holding.view);
    }
    this.#isOver = step.closes || (step.isStumped && (await this.#handBack()));
    if (!this.#isOver && !this.#hasWork()) await this.#rest();
  }

  #handOn({ onward = [] }: Step, view?: FlowView): void {
    for (const lease of onward) this.#shop.intake.adopt(lease, this.id, view);
  }

  #keepSlots(count: number): void {
    this.#shop.slots.give(this.#holding.slots - count);
    this.#holding.slots = count;
  }

  /** A write whose fate is unknown is sent again as it is, since a different one could be taken for its repeat. */
  async #send(write: Write): Promise<Verdict> {
    while (!this.#shop.isClosed) {
      try {
        return await this.#shop.runtime.send(write);
      } catch (error) {
        this.#shop.complain('Could not store a result; it is kept, and tried again', error);
        await sleep(RETRY_DELAY);
      }
    }
    return { is: 'revoked' };
  }

  #moveOn({ body, vetted, concluded, hasDispatched }: Step): void {
    const holding = this.#holding;
    holding.body = body;
    holding.vetted = vetted;
    for (const { took } of concluded) holding.jobTime += took;
    if (concluded.size > 0) holding.attempts = holding.attempts.filter((attempt) => !concluded.has(attempt));
    if (hasDispatched) holding.dispatchedAt = performance.now();
  }

  #absorb(step: Step, verdict: Verdict & { is: 'ok' }): void {
    const holding = this.#holding;
    const { view } = holding;
    const { draft, body } = step;
    if (hasEnded(draft.flow.status)) this.#shop.views.forget(this.id);
    else {
      draft.tell(view);
      step.sharedParents?.forEach((parents, index) => view.sharedParents.set(index, parents));
      for (const { id, queue, token } of draft.write.open ?? [])
        if (queue !== null && token === null) view.opened.add(id);
    }
    view.flow = draft.flow;
    this.#moveOn(step);
    for (const attempt of holding.attempts) attempt.node = draft.peek(attempt.node.index) ?? attempt.node;
    if (body.counts) {
      const tasks = followUps(body.counts, verdict.counted, view.counters);
      if (tasks.length > 0) body.tasks = [...(body.tasks ?? []), ...tasks];
      const reservation = body.counts.findIndex(({ of }) => of === 'added');
      const { maxJobs } = this.#shop.runtime.config;
      if (reservation >= 0) placeReservations(step, verdict.counted[reservation]!, verdict.tally!, maxJobs);
    }
    logHappenings(this.#shop.runtime.logger, draft);
    noteActivity(this.#shop.runtime, draft);
  }

  #addAttempt(node: Node): Attempt {
    const attempt = new Attempt(this.#shop, this.id, node, this.#holding.view.codec, this.#bell.ring);
    this.#holding.attempts.push(attempt);
    return attempt;
  }

  #launch(assignment: Assignment): void {
    const holding = this.#holding;
    holding.begunAt ??= performance.now();
    this.#addAttempt(assignment.node).launch(
      assignment,
      holding.body.tickets !== undefined || holding.view.flow.meta.saga === true,
    );
  }

  #hasWork(): boolean {
    const { body, attempts } = this.#holding;
    return (
      body.tasks !== undefined ||
      body.repair === true ||
      attempts.length === 0 ||
      attempts.some((attempt) => attempt.outcome)
    );
  }

  /** Waits for a job to end or report, for the slice to run out, or for the flow to change. */
  async #rest(): Promise<void> {
    const holding = this.#holding;
    // Most jobs that end at all quickly end within this tick, and need no timer and no watching.
    await new Promise((resolve) => process.nextTick(resolve));
    if (this.#hasWork() || this.#isStale) return;
    this.#keepSlots(holding.attempts.length);
    if (!this.#isWatching) this.#shop.runtime.watcher.add(this);
    this.#isWatching = true;
    await this.#bell.wait(holding.body.jobs ? SLICE - (performance.now() - holding.begunAt!) + 1 : undefined);
  }

  async #recover(error: unknown, faults: number): Promise<void> {
    this.#isStale = true;
    if (isGushError(error, 'GUSH_FLOW_NOT_FOUND') || (error instanceof Outdated && faults === 1)) return;
    this.#shop.views.forget(this.id);
    if (!(error instanceof Outdated) || faults > 3)
      this.#shop.complain('A lease could not go on, and is tried again', error);
    await sleep(Math.min(faults * faults * 10, POLL_INTERVAL));
  }

  /** Leaves the lease to a worker that is better placed, once the jobs that run here have ended. */
  async #handBack(): Promise<boolean> {
    const { runtime } = this.#shop;
    if (this.#holding.attempts.length > 0) return sleep(RETRY_DELAY, false);
    const { id, token, delivery } = this.#claim;
    const to = { token: null, delivery: null, holder: null, checkAt: runtime.now() + declineDelay() };
    await runtime.connection.store((store) => store.amendLeases([{ id, from: { token, delivery }, to }]));
    return true;
  }
}
