import { type EventOf, type EventOutline, EVENTS, type EventType, type GushEvent, type JobEvent } from '../events.js';
import type { Draft, Happening } from '../rules/draft.js';
import type { FlowState } from '../rules/model.js';
import { checkChoice, checkFunction } from '../values/check.js';
import { reviveError } from '../values/serializer.js';
import { countsOf } from './counts.js';

type Listener = (event: never) => unknown;

/** A listener that misses nothing: each event is stored in the write that causes it, until some worker has delivered it. */
export interface Relay {
  /** The same in every process. */
  name: string;
  events: readonly EventType[];
  /** The name of the flows that it makes itself, whose events it does not get. */
  ignores: string;
  /** Takes no slot. It is called again, with the same key, if it rejects or its worker dies. */
  deliver(key: string, event: EventOutline, signal: AbortSignal): Promise<void>;
}

export class Emitter {
  readonly relays: Relay[] = [];
  readonly #listeners = new Map<string, Set<Listener>>();
  readonly #onError: (error: unknown) => void;

  constructor(onError: (error: unknown) => void) {
    this.#onError = onError;
  }

  on<Type extends EventType | '*'>(type: Type, listener: (event: EventOf<Type>) => unknown): () => void {
    checkChoice<string>(type, 'The event', [...EVENTS, '*']);
    this.#listeners.set(type, new Set(this.#listeners.get(type)).add(checkFunction(listener, 'The listener')));
    return () => this.off(type, listener);
  }

  off(type: string, listener: Listener): void {
    const listeners = this.#listeners.get(type);
    if (listeners?.delete(listener) && listeners.size === 0) this.#listeners.delete(type);
  }

  /** Resolves when the listeners have, and never rejects. */
  emit(event: GushEvent): Promise<unknown> {
    const calls: Promise<unknown>[] = [];
    for (const type of [event.type, '*']) {
      for (const listener of this.#listeners.get(type) ?? []) {
        calls.push((async () => listener(event as never))().catch(this.#onError));
      }
    }
    return Promise.all(calls);
  }

  wantsAny(happenings: Happening[]): boolean {
    return this.#listeners.size > 0 && happenings.some(({ type }) => this.#wants(type));
  }

  /** Tells of what a committed draft did; `flow` has the tally that the store answered. */
  announce(draft: Draft, flow: FlowState): void {
    if (!this.wantsAny(draft.happenings)) return;
    const counts = countsOf(flow.tally);
    const share = (count: number): number => (counts.total === 0 ? 0 : (100 * count) / counts.total);
    const { succeeded = 0, skipped = 0, failed = 0, cancelled = 0 } = counts;
    const percent = { done: share(succeeded + skipped), failed: share(failed), cancelled: share(cancelled) };
    for (const happening of draft.happenings) {
      if (!this.#wants(happening.type)) continue;
      const event = outline(draft, happening);
      void this.emit({
        ...event,
        flow: { ...event.flow, counts, percent },
        error: errorOf(draft, happening),
      } as GushEvent);
    }
  }

  /** Adds to the draft a chore for each relayed event. */
  record(draft: Draft): void {
    for (const { name, events, ignores } of this.relays) {
      for (const happening of ignores === draft.flow.name ? [] : draft.happenings) {
        if (events.includes(happening.type))
          draft.open(null, { chore: { is: 'relay', to: name, event: outline(draft, happening) } }, draft.now);
      }
    }
  }

  #wants(type: EventType): boolean {
    return this.#listeners.has(type) || this.#listeners.has('*');
  }
}

/** One write may take a job through several states, and each event tells of its own. */
const STATE_AT: Partial<Record<EventType, JobEvent['job']['state']>> = {
  'job.enqueued': 'enqueued',
  'job.retrying': 'waiting',
};

function outline({ flow: { id, name, status }, now }: Draft, { type, node }: Happening): EventOutline {
  const event: EventOutline = { type, at: new Date(now).toISOString(), flow: { id, name, status } };
  if (!node) return event;
  const { attempts = 0, history, label = null, origin } = node.record;
  const attempt = type === 'job.retrying' ? history!.at(-1)!.attempt : attempts;
  return {
    ...event,
    job: {
      name: node.name,
      class: node.class,
      queue: node.queue,
      state: STATE_AT[type] ?? node.state,
      attempt,
      label,
      origin,
    },
  };
}

function errorOf({ codec, flow }: Draft, { type, node, thrown }: Happening): Error | undefined {
  if (thrown instanceof Error) return thrown;
  if (!['job.failed', 'job.retrying', 'flow.failed', 'flow.compensated'].includes(type)) return undefined;
  const stored = node
    ? codec.error(node.record.error ?? node.record.history?.at(-1)?.error, node.name)
    : codec.error(flow.error, null);
  return stored ? reviveError(stored) : undefined;
}
