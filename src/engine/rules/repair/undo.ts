import { type JobSpec, type NewJob, UNDOING } from '../../definition/spec.js';
import { append, listOf, toRanges } from '../../values/ranges.js';
import { endingOf } from '../finish.js';
import { membersOf, type Node, type Scope } from '../model.js';
import { placeTop } from '../place.js';
import type { Repair } from './repair.js';

function needsUndo({ spec, state, record }: Node): boolean {
  if (!spec.compensate) return false;
  const hasRun = record.startedAt !== undefined || record.history !== undefined;
  return state === 'succeeded' || (spec.compensate.evenIfFailed && hasRun && state !== 'skipped');
}

function undoOf(node: Node): NewJob {
  const { class: stored, behaviour } = node.spec.compensate!;
  const { queue = node.queue, ...rest } = behaviour;
  const spec: JobSpec = { priority: node.spec.priority, ...rest, kind: 'undo', undoes: node.index };
  // Skipping is an undo's way to say that there was nothing to undo.
  spec.when = 'noneFailed';
  return { name: `${node.name}:undo`, class: stored, queue, spec, input: '' };
}

/** Mirrors the graph, leaving out what needs no undo: each undo waits for the nearest undos downstream of its job. */
function mirror(repair: Repair): NewJob[] {
  const jobs: NewJob[] = [];
  const add = (job: NewJob, parents: number[]): number => {
    const index = jobs.push(job) - 1;
    if (parents.length > 0) job.spec.parents = toRanges(parents);
    for (const parent of parents) append((jobs[parent]!.spec.children ??= []), index);
    return index;
  };
  const joins = new Map<string, number>();
  /** One index that stands for all of these. */
  const merge = (indexes: (number | undefined)[]): number | undefined => {
    const distinct = [...new Set(indexes)].filter((index) => index !== undefined);
    if (distinct.length <= 1) return distinct[0];
    // Jobs with the same undos downstream share a join, so a stretch with nothing to undo adds no more of them.
    const key = distinct.join();
    if (!joins.has(key))
      joins.set(key, add({ name: '', class: '', queue: '', spec: { kind: 'join' }, input: '' }, distinct));
    return joins.get(key);
  };
  const byScope = new Map<number | undefined, Node[]>();
  for (const node of repair.ordered().reverse()) {
    if (!byScope.has(node.spec.within)) byScope.set(node.spec.within, []);
    byScope.get(node.spec.within)!.push(node);
  }
  const undone = new Map<number, number | undefined>();
  const mirrorScope = (
    within: number | undefined,
    scope: Scope,
    downstream: number | undefined,
  ): number | undefined => {
    for (const node of byScope.get(within) ?? []) {
      const { children } = node.spec;
      let last = children ? merge(listOf(children).map((child) => undone.get(child))) : downstream;
      if (node.record.scope) last = mirrorScope(node.index, node.record.scope, last);
      undone.set(node.index, needsUndo(node) ? add(undoOf(node), last === undefined ? [] : [last]) : last);
    }
    const roots = membersOf(scope).filter((index) => repair.job(index).parentCount === 0);
    return roots.length === 0 ? downstream : merge(roots.map((root) => undone.get(root)));
  };
  mirrorScope(undefined, repair.flow.meta.scope, undefined);
  return jobs;
}

export function beginUndoing(repair: Repair): void {
  const ending = endingOf(repair, repair.flow.name, repair.flow.meta.scope);
  const { scope } = placeTop(repair, { jobs: mirror(repair) }, UNDOING);
  const flow = repair.editFlow();
  flow.status = 'compensating';
  flow.error = ending?.is === 'failed' ? repair.codec.encode(ending.error, null, 'error') : null;
  flow.meta.undoing = scope;
  flow.meta.deadline = undefined;
}
