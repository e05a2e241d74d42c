import { TimeoutError } from '../errors.js';
import type { Host } from '../job/context.js';
import { Execution } from '../job/execute.js';
import { Journal, type StoredLine } from '../job/journal.js';
import type { Assignment } from '../rules/assignment.js';
import type { Outcome } from '../rules/conclude.js';
import type { Draft } from '../rules/draft.js';
import type { JobRecord, Node } from '../rules/model.js';
import { stuckAfter } from '../runtime/stuck.js';
import { after } from '../timing.js';
import { formatDuration } from '../values/duration.js';
import type { Codec } from '../values/serializer.js';
import type { Workshop } from './workshop.js';

/** How long what must not overlap an aborted attempt (a retry, an undo, the next holder of a limit) waits for it. */
export const SETTLE_BOUND = 5000;
/** Logs and progress are stored this long after they change, and at the end. */
const NOTES_DELAY = 100;
const STUCK_MARGIN = 5000;

/** One run of a job, as its worker sees it. It ends once: when the job's code does, or when that is given up on. */
export class Attempt implements Host {
  /** The job as it is stored. */
  node: Node;
  outcome: Outcome | undefined;
  /** The job has been taken from this lease, so the outcome is not recorded. */
  isDisowned = false;
  /** It has notes that are due to be stored. */
  hasNotesDue = false;
  /** How long its code ran, once it has returned. */
  took = Infinity;
  /** In its worker's bag of running attempts. */
  place = 0;
  readonly flowId: string;
  readonly #shop: Workshop;
  readonly #codec: Codec;
  readonly #onNews: () => void;
  #startedAt = performance.now();
  #execution: Execution | undefined;
  #controller: AbortController | undefined;
  /** What stands in for whatever an aborted job goes on to do. */
  #verdict: (() => Outcome | Promise<Outcome>) | undefined;
  #keepsSuccess = false;
  #timers: (() => void)[] | undefined;
  #notes: Pick<JobRecord, 'progress' | 'properties' | 'label'> | undefined;
  #journal: Journal | undefined;
  #notesTimer: NodeJS.Timeout | undefined;

  constructor(shop: Workshop, flowId: string, node: Node, codec: Codec, onNews: () => void) {
    this.#shop = shop;
    this.flowId = flowId;
    this.node = node;
    this.#codec = codec;
    this.#onNews = onNews;
  }

  get signal(): AbortSignal {
    return (this.#controller ??= new AbortController()).signal;
  }

  /** `mustNotOverlap` if something after this attempt needs it to have stopped. */
  launch(assignment: Assignment, mustNotOverlap: boolean): void {
    const shop = this.#shop;
    let running: Promise<Outcome>;
    shop.noteStarted(this);
    if (this.node.spec.isolate && shop.runtime.isolates) {
      running = shop.runIsolated(assignment, this.#codec, this, () => this.#startClock(mustNotOverlap));
    } else {
      this.#startClock(mustNotOverlap);
      this.#execution = new Execution(shop.runtime, assignment, this.#codec, this, shop.resources);
      running = this.#execution.run();
    }
    running.then(this.#settle, (error: unknown) => this.#settle(this.#failure(error)));
  }

  /** Tells the job to stop, at no cost to it. If it still succeeds within `patience`, that is its outcome. */
  interrupt(reason: Error, patience: number): void {
    if (!this.#verdict) this.#keepsSuccess = true;
    this.#abort(reason, patience, () => ({ is: 'interrupted' }));
  }

  /** Tells the job to stop, and ends the attempt with `verdict` when it has, or after `patience` regardless. */
  #abort(reason: Error, patience: number, verdict: () => Outcome | Promise<Outcome>): void {
    if (this.outcome) return;
    this.#verdict ??= verdict;
    (this.#timers ??= []).push(after(patience, () => this.#end(this.#verdict!())));
    (this.#controller ??= new AbortController()).abort(reason);
  }

  log(text: string): void {
    if (this.outcome) return;
    this.#journal ??= new Journal(this.node.record.logged ?? 0);
    this.#journal.add(text, this.#shop.runtime.now(), this.node.record.attempts!);
    this.#note({});
  }

  progress(progress: number): void {
    this.#note({ progress });
  }

  properties(properties: string): void {
    this.#note({ properties });
  }

  label(label: string): void {
    this.#note({ label });
  }

  withoutSlot<T>(wait: () => Promise<T>): Promise<T> {
    return this.#shop.slots.lend(wait);
  }

  get lacksEarlierLog(): boolean {
    return this.#journal?.lacksEarlier === true;
  }

  async readEarlierLog(): Promise<void> {
    const { index, name } = this.node;
    const [stored] = await this.#shop.runtime.connection.store((store) => store.readLogs(this.flowId, [index]));
    let earlier: StoredLine[] = [];
    try {
      if (stored) earlier = this.#codec.decode(stored, name, 'log');
    } catch (error) {
      this.#shop.runtime.warn('The log of earlier attempts cannot be read, and is replaced', error, { job: name });
    }
    this.#journal!.prepend(earlier);
  }

  writeNotes(draft: Draft): void {
    this.hasNotesDue = false;
    if (!this.#notes) return;
    const { record } = draft.edit(this.node);
    Object.assign(record, this.#notes);
    if (!this.#journal || this.#journal.lacksEarlier || this.#journal.count === record.logged) return;
    record.logged = this.#journal.count;
    draft.setLog(this.node, this.#journal.encode(this.#codec, this.node.name));
  }

  #note(notes: Pick<JobRecord, 'progress' | 'properties' | 'label'>): void {
    if (this.outcome) return;
    this.#notes = Object.assign(this.#notes ?? {}, notes);
    this.#notesTimer ??= setTimeout(() => {
      this.#notesTimer = undefined;
      this.hasNotesDue = true;
      this.#onNews();
    }, NOTES_DELAY);
  }

  #startClock(mustNotOverlap: boolean): void {
    const { timeout } = this.node.spec;
    this.#startedAt = performance.now();
    if (timeout === undefined || this.outcome) return;
    (this.#timers ??= []).push(
      after(timeout, () => this.#timeOut(mustNotOverlap)),
      // A job that blocks the event loop well past its timeout loses its worker, so that others take over.
      stuckAfter(timeout + 2 * this.#shop.runtime.config.lockDuration + STUCK_MARGIN),
    );
  }

  #timeOut(mustNotOverlap: boolean): void {
    const { name, spec, record } = this.node;
    const error = new TimeoutError(`${name} ran past its timeout of ${formatDuration(spec.timeout!)}.`);
    const isWaitedFor = mustNotOverlap || spec.isolate || (record.failures ?? 0) < (spec.retries ?? 0);
    this.#abort(error, isWaitedFor ? SETTLE_BOUND : 0, () => this.#execution?.fail(error) ?? this.#failure(error));
  }

  #failure(thrown: unknown): Outcome {
    return { is: 'failed', error: this.#codec.encodeError(thrown, this.node.name), mayRetry: true, thrown };
  }

  readonly #settle = (outcome: Outcome): void => {
    const took = (this.took = performance.now() - this.#startedAt);
    // A job that blocked the event loop past its timeout returns before the timer can fire.
    if (took > (this.node.spec.timeout ?? Infinity) && !this.#verdict) this.#timeOut(false);
    this.#shop.pace.note(this.node, took);
    this.#end(this.#verdict && !(this.#keepsSuccess && outcome.is === 'succeeded') ? this.#verdict() : outcome);
  };

  #end(outcome: Outcome | Promise<Outcome>): void {
    if (this.outcome) return;
    if (outcome instanceof Promise) return void outcome.then((settled) => this.#end(settled));
    this.outcome = outcome;
    this.#timers?.forEach((cancel) => cancel());
    if (this.#notesTimer) clearTimeout(this.#notesTimer);
    this.#shop.noteEnded(this);
    this.#onNews();
  }
}
