import { type EventOf, EVENTS, type EventType, type FlowEvent, type GushEvent, type JobEvent } from '../events.js';
import type { Draft, Happening } from '../rules/draft.js';
import type { FlowState } from '../rules/model.js';
import { checkChoice, checkFunction } from '../values/check.js';
import { reviveError } from '../values/serializer.js';
import { countsOf } from './counts.js';

type Listener = (event: never) => unknown;

/** Has a job run for each of some events. The job is recorded in the write that causes the event. */
export interface Relay {
  events: readonly EventType[];
  /** The stored name of the job's class. Its own flows are not relayed. */
  job: string;
  params: Record<string, unknown>;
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

  emit(event: GushEvent): void {
    for (const type of [event.type, '*']) {
      for (const listener of this.#listeners.get(type) ?? []) {
        (async () => listener(event as never))().catch(this.#onError);
      }
    }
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
      this.emit({ ...event, flow: { ...event.flow, counts, percent }, error: errorOf(draft, happening) } as GushEvent);
    }
  }

  /** Adds to the draft a chore for each relayed event. */
  record(draft: Draft): void {
    if (this.relays.length === 0 || this.relays.some(({ job }) => job === draft.flow.name)) return;
    for (const happening of draft.happenings) {
      for (const { events, job, params } of this.relays) {
        if (!events.includes(happening.type)) continue;
        draft.open(
          null,
          { chore: { is: 'relay', job, params: { ...params, event: outline(draft, happening) } } },
          draft.now,
        );
      }
    }
  }

  #wants(type: EventType): boolean {
    return this.#listeners.has(type) || this.#listeners.has('*');
  }
}

/** An event without counts or error: it holds none of the user's values, so it may be stored as it is. */
export interface EventOutline extends Partial<Pick<JobEvent, 'job'>> {
  type: EventType;
  at: string;
  flow: Pick<FlowEvent['flow'], 'id' | 'name' | 'status'>;
}

/** One write may take a job through several states, and each event tells of its own. */
const STATE_AT: Partial<Record<EventType, JobEvent['job']['state']>> = {
  'job.enqueued': 'enqueued',
  'job.retrying': 'waiting',
};

function outline({ flow: { id, name, status }, now }: Draft, { type, node }: Happening): EventOutline {
  const event: EventOutline = { type, at: new Date(now).toISOString(), flow: { id, name, status } };
  if (!node) return event;
  const { attempts = 0, history, label = null } = node.record;
  const attempt = type === 'job.retrying' ? history!.at(-1)!.attempt : attempts;
  return {
    ...event,
    job: { name: node.name, class: node.class, queue: node.queue, state: STATE_AT[type] ?? node.state, attempt, label },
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
