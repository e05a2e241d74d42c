import { type FlowState, toFlowState } from '../rules/model.js';
import { POLL_INTERVAL } from './committer.js';
import { isTransient } from './connection.js';
import { flowTag, type Notice } from './notices.js';
import type { Runtime } from './runtime.js';

export interface Observer {
  id: string;
  /** Null if the flow is gone. It may be called with no change. */
  see(flow: FlowState | null): void;
  fail?(error: unknown): void;
}

/** A store that only says "something changed" says so often, and looking at every flow must not take all the time. */
const restAfterRound = (took: number, flows: number): number => Math.min(10 * took, 50 + flows / 10);

/** Tells of changes to flows' heads: at once if made here, on a notice if made elsewhere, and by polling regardless. */
export class Watcher {
  readonly #runtime: Runtime;
  readonly #observers = new Map<string, Set<Observer>>();
  /** The epochs of flows made here a moment ago, while notices were coming in, and of which none has come. */
  readonly #newborn = new Map<string, string>();
  #stopListening: (() => void) | undefined;
  #timer: NodeJS.Timeout | undefined;
  #roundAt = Infinity;
  #restedAt = -Infinity;
  #isInRound = false;
  /** A round came due during the one that is under way. */
  #isOverdue = false;

  constructor(runtime: Runtime) {
    this.#runtime = runtime;
    runtime.notices.overhear(this.#overhear);
  }

  /** Notes a flow that is about to be stored, so that a wait which follows need not read it back. */
  expect({ id, epoch }: FlowState): void {
    if (!this.#runtime.notices.isListening) return;
    if (this.#newborn.size === 0) setTimeout(() => this.#newborn.clear(), POLL_INTERVAL).unref();
    this.#newborn.set(flowTag(id), epoch);
  }

  isUpToDate({ id, epoch }: FlowState): boolean {
    return this.#newborn.get(flowTag(id)) === epoch;
  }

  add(observer: Observer): void {
    const tag = flowTag(observer.id);
    const observers = this.#observers.get(tag);
    if (observers) observers.add(observer);
    else this.#observers.set(tag, new Set([observer]));
    this.#stopListening ??= this.#runtime.notices.listen(this.#hear);
    if (this.#roundAt === Infinity) this.#schedule(POLL_INTERVAL);
    this.#timer?.ref();
  }

  remove(observer: Observer): void {
    const tag = flowTag(observer.id);
    const observers = this.#observers.get(tag);
    if (observers?.delete(observer) && observers.size === 0) this.#observers.delete(tag);
    if (this.#observers.size > 0) return;
    this.#stopListening?.();
    this.#stopListening = undefined;
    this.#timer?.unref();
  }

  show(id: string, flow: FlowState | null): void {
    const tag = flowTag(id);
    this.#newborn.delete(tag);
    for (const observer of this.#observers.get(tag) ?? []) if (observer.id === id) observer.see(flow);
  }

  async look(observer: Observer): Promise<void> {
    try {
      const row = await this.#runtime.connection.readFlow(observer.id);
      observer.see(row && toFlowState(row));
    } catch (error) {
      if (!isTransient(error)) observer.fail?.(error);
    }
  }

  /** Has a flow's observers read it, when what this process knows of it may be out of date. */
  async lookAt(id: string): Promise<void> {
    await Promise.all([...(this.#observers.get(flowTag(id)) ?? [])].map((observer) => this.look(observer)));
  }

  /** Has every observer look now, as when the connection has been closed. */
  async lookAll(): Promise<void> {
    await Promise.all(
      [...this.#observers.values()].flatMap((observers) => [...observers].map((one) => this.look(one))),
    );
  }

  readonly #overhear = (notice: Notice): void => {
    if (notice === null) this.#newborn.clear();
    else if (notice.startsWith('flow ')) this.#newborn.delete(notice.slice('flow '.length));
  };

  readonly #hear = (notice: Notice): void => {
    if (notice === null) {
      this.#schedule(this.#restedAt - performance.now());
    } else if (notice.startsWith('flow ')) {
      const tag = notice.slice('flow '.length);
      // If the change was made here, its verdict is about to arrive with all that a read would give.
      if (this.#observers.has(tag) && !this.#runtime.changing.has(tag)) {
        for (const observer of this.#observers.get(tag)!) void this.look(observer);
      }
    }
  };

  #schedule(delay: number): void {
    const at = performance.now() + Math.max(0, delay);
    if (at >= this.#roundAt) return;
    this.#roundAt = at;
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => void this.#round(), Math.max(0, delay));
    if (this.#observers.size === 0) this.#timer.unref();
  }

  async #round(): Promise<void> {
    this.#roundAt = Infinity;
    if (this.#isInRound) return void (this.#isOverdue = true);
    if (this.#observers.size === 0) return;
    const begunAt = performance.now();
    this.#isInRound = true;
    this.#isOverdue = false;
    this.#runtime.notices.keepUp();
    await this.lookAll();
    this.#isInRound = false;
    const rest = restAfterRound(performance.now() - begunAt, this.#observers.size);
    this.#restedAt = performance.now() + rest;
    this.#schedule(this.#isOverdue ? rest : POLL_INTERVAL);
  }
}
