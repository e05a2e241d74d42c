import { type Blueprint, FLOW, type JobSpec, type NewJob, type Source } from '../definition/spec.js';
import { append, listOf, type Ranges, sizeOf, toRanges, withoutFirst } from '../values/ranges.js';
import type { Draft } from './draft.js';
import type { Node, Scope } from './model.js';
import { setDeadline } from './transitions.js';

/** What the jobs of a scope take over from the place where it stands. */
interface Surroundings {
  within: number | undefined;
  first: number;
  failFast: number | undefined;
  isShielded: boolean;
  priority: number | undefined;
  generation: number | undefined;
}

function shift<T extends Source>(source: T, by: number): T {
  return { ...source, jobs: source.jobs.map((index) => index + by) };
}

function placedSpec(given: JobSpec, { within, first, failFast, isShielded, priority }: Surroundings): JobSpec {
  // A sub-graph's blueprint is placed again if its write is refused, so it must stay as it is.
  const spec = within === undefined ? given : { ...given, within };
  if (first > 0) {
    if (spec.parents) spec.parents = spec.parents.map((index) => index + first);
    if (spec.children) spec.children = spec.children.map((index) => index + first);
    if (spec.pipes) spec.pipes = spec.pipes.map((pipe) => shift(pipe, first));
  }
  if (priority !== undefined) spec.priority ??= priority;
  if (isShielded || spec.optional) spec.shielded = true;
  if (failFast !== undefined && !spec.optional) spec.failFast = failFast;
  return spec;
}

const hasUndo = ({ spec }: NewJob): boolean => (spec.compensate ?? spec.map?.behaviour.compensate) !== undefined;

/** Adds a blueprint's jobs to the flow. Answers their scope, and those of them that have no parents. */
function place(draft: Draft, blueprint: Blueprint, around: Surroundings): { scope: Scope; roots: Ranges } {
  const { first, generation } = around;
  let roots: Ranges | undefined;
  let sinks: Ranges | undefined;
  blueprint.jobs.forEach(({ name, class: stored, queue, spec: given, input, label }, offset) => {
    const index = first + offset;
    const spec = placedSpec(given, around);
    const record = label === undefined && generation === undefined ? {} : { label, generation };
    const parentCount = sizeOf(spec.parents);
    draft.insert({
      index,
      name,
      class: stored,
      queue,
      spec,
      input,
      state: 'pending',
      record,
      output: undefined,
      parentCount,
    });
    if (!spec.parents) roots = append(roots, index);
    if (!spec.children) sinks = append(sinks, index);
  });
  if (!draft.flow.meta.saga && blueprint.jobs.some(hasUndo)) draft.editFlow().meta.saga = true;
  sinks ??= [];
  const { result, params, timeout } = blueprint;
  const size = blueprint.jobs.length;
  return {
    scope: { first, size, sinks, sinkCount: sizeOf(sinks), result: result && shift(result, first), params, timeout },
    roots: roots ?? [],
  };
}

/** Adds a scope that is not a job: the flow's own, or its undoing. */
export function placeTop(draft: Draft, blueprint: Blueprint, within: number): { scope: Scope; roots: Ranges } {
  const { meta } = draft.editFlow();
  const first = meta.next;
  meta.next += blueprint.jobs.length;
  return place(draft, blueprint, {
    within: within === FLOW ? undefined : within,
    first,
    failFast: blueprint.failFast ? FLOW : undefined,
    isShielded: false,
    priority: undefined,
    generation: undefined,
  });
}

/** Makes a job a sub-graph, at indexes that have been reserved for it. */
export function expand(draft: Draft, job: Node, blueprint: Blueprint, first: number): void {
  const container = draft.edit(job);
  const { index, spec, record } = container;
  const isTolerant = spec.map?.tolerate !== undefined;
  const { scope, roots } = place(draft, blueprint, {
    within: index,
    first,
    failFast: isTolerant ? undefined : (spec.failFast ?? (blueprint.failFast ? index : undefined)),
    isShielded: isTolerant || spec.shielded === true,
    priority: spec.priority,
    generation: record.generation,
  });
  container.state = 'waiting';
  record.scope = scope;
  if (spec.kind === 'workflow') scope.timeout = spec.timeout ?? scope.timeout;
  if (scope.timeout !== undefined) setDeadline(draft, container, draft.now + scope.timeout);
  const concurrency = spec.map?.concurrency ?? Infinity;
  const isHeldBack = concurrency < scope.size;
  if (isHeldBack) scope.line = { jobs: withoutFirst(roots, concurrency), settled: 0 };
  beginScope(draft, index, isHeldBack ? toRanges(listOf(roots, 0, concurrency)) : roots);
}

export function beginScope(draft: Draft, scope: number, roots: Ranges): void {
  draft.tasks.push(roots.length === 0 ? ['finish', scope] : ['begin', roots]);
}
