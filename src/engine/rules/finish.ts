/** What happens when nothing more can run in a scope. */
import type { StoredError } from '../data.js';
import { FLOW, UNDOING } from '../definition/spec.js';
import { isGushError, TimeoutError } from '../errors.js';
import { formatDuration } from '../values/duration.js';
import { listOf } from '../values/ranges.js';
import { describeError } from '../values/serializer.js';
import type { Draft } from './draft.js';
import { membersOf, type Node, type Scope } from './model.js';
import { needOutputs, valueOf } from './sources.js';
import { fail, settle, succeed } from './transitions.js';

type Failure = StoredError & { job?: string };
type Ending =
  | { is: 'failed'; error: Failure }
  | { is: 'cancelled' }
  /** `job` if the value is that job's whole output. */
  | { is: 'succeeded'; value: () => unknown; job?: Node | undefined };

const isCancelled = (node: Node): boolean => node.state === 'cancelled';

export function finishScope(draft: Draft, index: number): boolean {
  const scope = draft.needScope(index);
  if (!scope) return false;
  if (index === FLOW) return finishFlow(draft, scope);
  if (index === UNDOING) return finishUndoing(draft, scope);
  const container = draft.peek(index)!;
  const ending = container.spec.map ? endingOfMap(draft, container, scope) : endingOf(draft, container.name, scope);
  if (!ending) return false;
  const result = encodeEnding(draft, ending, container.name);
  if (result.is === 'succeeded') succeed(draft, container, result.output);
  else if (result.is === 'cancelled') settle(draft, container, 'cancelled');
  else {
    const { job, ...error } = result.error;
    draft.edit(container).record.origin = job;
    fail(draft, container, error);
  }
  return true;
}

function failureOf(draft: Draft, node: Node): Failure {
  const job = node.record.origin ?? node.name;
  try {
    return { ...draft.codec.error(node.record.error, node.name)!, job };
  } catch (error) {
    return { ...describeError(unlessUnreadable(error)), job };
  }
}

/** A value that only this process cannot read must not fail anything. */
function unlessUnreadable(error: unknown): unknown {
  if (isGushError(error, 'GUSH_UNREADABLE_VALUE')) throw error;
  return error;
}

export function endingOf(draft: Draft, name: string, scope: Scope): Ending | undefined {
  const sinks = draft.needAll(listOf(scope.sinks), 'settled');
  if (!sinks) return undefined;
  const cause = sinks.find((sink) => sink.record.cause !== undefined)?.record.cause;
  if (scope.halted === 'cancel') return { is: 'cancelled' };
  if (cause !== undefined) {
    const failed = draft.need(cause, 'settled');
    return failed && { is: 'failed', error: failureOf(draft, failed) };
  }
  if (scope.halted === 'timeout') {
    const error = new TimeoutError(`${name} did not end within its timeout of ${formatDuration(scope.timeout!)}.`);
    return { is: 'failed', error: describeError(error) };
  }
  if (scope.halted) {
    // A halt may come too late to stop anything, and the work that was done must then count, to be undone.
    const members = draft.needAll(membersOf(scope), 'settled');
    if (!members) return undefined;
    if (members.some(isCancelled)) return { is: 'cancelled' };
  }
  const sources = needOutputs(draft, scope.result?.jobs ?? scope.sinks);
  if (!sources) return undefined;
  const pick = scope.result?.pick;
  const job = sources.length === 1 && !pick ? sources[0] : undefined;
  return { is: 'succeeded', value: () => valueOf(sources, pick, draft.codec), job };
}

function endingOfMap(draft: Draft, map: Node, scope: Scope): Ending | undefined {
  const items = draft.needAll(listOf(scope.sinks), 'output');
  if (!items) return undefined;
  const { tolerate = { count: 0 } } = map.spec.map!;
  // The small addend keeps 29% of 100 from rounding down to 28.
  const allowed = 'count' in tolerate ? tolerate.count : Math.floor(tolerate.share * items.length + 1e-9);
  const failed = items.filter((item) => item.state === 'failed' && !item.spec.optional);
  if (failed.length > allowed) {
    const error = failureOf(draft, failed[0]!);
    if (allowed > 0)
      error.message = `${failed.length} of ${items.length} items failed, and ${allowed} may. The first: ${error.message}`;
    return { is: 'failed', error };
  }
  if (items.some(isCancelled)) return { is: 'cancelled' };
  return { is: 'succeeded', value: () => items.map((item) => draft.codec.output(item)) };
}

type Encoded = Exclude<Ending, { is: 'succeeded' }> | { is: 'succeeded'; output: string };

function encodeEnding(draft: Draft, ending: Ending, job: string | null): Encoded {
  if (ending.is !== 'succeeded') return ending;
  // Another process may have stored an output with another serializer, so only a fresh one is taken as it is.
  const fresh = ending.job && draft.codec.isPlain && draft.freshOutput(ending.job);
  if (fresh) return { is: 'succeeded', output: fresh };
  try {
    return { is: 'succeeded', output: draft.codec.encode(ending.value() ?? null, job, 'output') };
  } catch (error) {
    return { is: 'failed', error: describeError(unlessUnreadable(error)) };
  }
}

function finishFlow(draft: Draft, scope: Scope): boolean {
  const ending = endingOf(draft, draft.flow.name, scope);
  if (!ending) return false;
  if (ending.is !== 'succeeded' && draft.flow.meta.saga) {
    // Building the undos takes the whole graph, which only a repair has.
    draft.needsRepair = draft.needsUndoing = true;
    return true;
  }
  const result = encodeEnding(draft, ending, null);
  // All the work is done and stored, so an output that is too large only as a whole is no reason to fail.
  const isTooLarge = ending.is === 'succeeded' && result.is === 'failed' && result.error.code === 'GUSH_LIMIT';
  if (result.is === 'succeeded') draft.editFlow().output = result.output;
  if (isTooLarge) draft.editFlow().meta.outputOmitted = true;
  if (result.is === 'succeeded' || isTooLarge) endFlow(draft, 'finished');
  else endFlow(draft, result.is, result.is === 'failed' ? result.error : undefined);
  return true;
}

function finishUndoing(draft: Draft, scope: Scope): boolean {
  const { name, meta } = draft.flow;
  const undoing = endingOf(draft, name, { ...scope, result: { jobs: [] } });
  const forward = endingOf(draft, name, meta.scope);
  if (!undoing || !forward) return false;
  if (undoing.is === 'failed') endFlow(draft, 'failed', undoing.error);
  else endFlow(draft, 'compensated', forward.is === 'failed' ? forward.error : undefined);
  return true;
}

export function endFlow(draft: Draft, status: Ended, error?: Failure): void {
  const flow = draft.editFlow();
  const { ttl } = flow.meta;
  flow.status = status;
  flow.finishedAt = draft.now;
  flow.expiresAt = ttl === undefined ? null : draft.now + ttl;
  flow.uniqueKey = null;
  // Counters take room, and whatever sets the flow going again works them out afresh.
  if (draft.known.counters.size > 0) draft.write.counters = {};
  flow.error = error ? draft.codec.encode(error, null, 'error') : null;
  flow.meta.deadline = flow.meta.owner = undefined;
  draft.report(`flow.${status}`);
}

type Ended = 'finished' | 'failed' | 'cancelled' | 'compensated';
