/** Carries the effects of settled jobs through the graph. Each task answers false if it must wait for a read. */
import { FLOW } from '../definition/spec.js';
import { isGushError } from '../errors.js';
import { listOf, type Ranges, sizeOf, withoutFirst } from '../values/ranges.js';
import { counterKey, type Draft } from './draft.js';
import { finishScope } from './finish.js';
import { openGate } from './gates.js';
import type { Count, Node, Task } from './model.js';
import { makeReady, setDeadline, settle, succeed } from './transitions.js';
import { blockerAmong, survey, verdictFor } from './verdict.js';

/** Runs the draft's tasks and those that they cause. What is left waits for a read, or is past the budget. */
export function advance(draft: Draft): void {
  const left: Task[] = [];
  for (const task of draft.tasks) {
    try {
      if (draft.needsRepair || !run(draft, task)) left.push(task);
    } catch (error) {
      if (!isGushError(error, 'GUSH_UNREADABLE_VALUE')) throw error;
      draft.unreadable = error;
      left.push(task);
    }
  }
  draft.tasks = left;
}

function run(draft: Draft, task: Task): boolean {
  if (task[0] === 'judge') return judge(draft, task[1]);
  if (task[0] === 'finish') return finishScope(draft, task[1]);
  if (task[0] === 'admit') return admitItems(draft, task[1], task[2], task[3]);
  if (draft.budget <= 0) return false;
  return task[0] === 'begin' ? beginJobs(draft, task[1]) : release(draft, task[1], task[2]);
}

/** Takes the next of these jobs that the budget allows. */
function afford(draft: Draft, jobs: Ranges, start: number): Node[] | undefined {
  const nodes = draft.needAll(listOf(jobs, start, draft.budget), 'any');
  draft.budget -= nodes?.length ?? 0;
  return nodes;
}

function beginJobs(draft: Draft, jobs: Ranges): boolean {
  const nodes = afford(draft, jobs, 0);
  if (!nodes) return false;
  for (const { index } of nodes) draft.tasks.push(['judge', index]);
  if (nodes.length < sizeOf(jobs)) draft.tasks.push(['begin', withoutFirst(jobs, nodes.length)]);
  return true;
}

/** Counts a settled job off its children or, if it has none, off its scope. */
function release(draft: Draft, index: number, done: number): boolean {
  const node = draft.need(index, 'settled');
  if (!node) return false;
  const { children, within = FLOW } = node.spec;
  if (!children) {
    const scope = draft.needScope(within);
    if (!scope) return false;
    count(draft, 'sinks', within, scope.sinkCount, scope.line !== undefined);
    return true;
  }
  const nodes = afford(draft, children, done);
  if (!nodes) return false;
  for (const child of nodes) count(draft, 'parents', child.index, child.parentCount, false);
  if (done + nodes.length < sizeOf(children)) draft.tasks.push(['release', index, done + nodes.length]);
  return true;
}

function completion({ of, index }: Pick<Count, 'of' | 'index'>): Task {
  return [of === 'parents' ? 'judge' : 'finish', index];
}

function count(draft: Draft, of: 'parents' | 'sinks', index: number, total: number, hasLine: boolean): void {
  if (total === 1) return void draft.tasks.push(completion({ of, index }));
  const key = counterKey({ of, index });
  const entry = draft.counts.get(key) ?? { of, index, amount: 0, total, hasLine: hasLine || undefined };
  entry.amount++;
  // Counters only rise, so if what is known makes up the total there is no need to ask the store.
  if ((draft.known.counters.get(key) ?? 0) + entry.amount < total) return void draft.counts.set(key, entry);
  draft.counts.delete(key);
  draft.tasks.push(completion(entry));
}

/** The tasks that follow from the store's answers to a write's counts. */
export function followUps(counts: Count[], values: number[], counters: Map<string, number>): Task[] {
  const tasks: Task[] = [];
  counts.forEach((entry, at) => {
    const value = values[at]!;
    if (entry.of === 'added') return;
    const key = counterKey(entry);
    counters.set(key, Math.max(value, counters.get(key) ?? 0));
    if (value === entry.total) tasks.push(completion(entry));
    else if (entry.hasLine) tasks.push(['admit', entry.index, value - entry.amount, entry.amount]);
  });
  return tasks;
}

function admitItems(draft: Draft, map: number, settledBefore: number, amount: number): boolean {
  const line = draft.needScope(map)?.line;
  if (!line) return false;
  for (const item of listOf(line.jobs, settledBefore - line.settled, amount)) draft.tasks.push(['judge', item]);
  return true;
}

/** Decides what becomes of a job whose parents have all settled. */
function judge(draft: Draft, index: number): boolean {
  const job = draft.need(index, 'any');
  // A job that starts here needs the outputs next, which would take a second read.
  const startsHere = job?.queue === draft.queue && job?.spec.kind === undefined && !job?.spec.limit && !job?.spec.wait;
  const parents = job && draft.needAll(listOf(job.spec.parents), startsHere ? 'output' : 'settled');
  if (!job || !parents) return false;
  const { seen, cause } = survey(parents);
  const node = draft.edit(job);
  const { spec, record } = node;
  if (cause !== undefined) {
    const blocker = blockerAmong(parents);
    record.cause = cause;
    if (blocker !== cause) record.blocker = blocker;
  }
  if (spec.kind === 'join') {
    record.seen = seen;
    succeed(draft, node, null);
    return true;
  }
  const verdict = record.chosen ? 'run' : record.chosen === false ? 'skipped' : verdictFor(spec.when, seen);
  if (verdict !== 'run') settle(draft, node, verdict);
  else if (record.doomed) settle(draft, node, 'cancelled');
  else if (spec.skip !== undefined) settle(draft, node, 'skipped').record.reason = spec.skip;
  else if (spec.kind === 'gate') openGate(draft, node);
  else enqueue(draft, node);
  return true;
}

function enqueue(draft: Draft, node: Node): void {
  const { wait = 0, waitUntil = 0, startWithin } = node.spec;
  const dueAt = Math.max(draft.now + wait, waitUntil);
  makeReady(draft, node, dueAt);
  if (startWithin !== undefined) setDeadline(draft, node, dueAt + startWithin);
  draft.report('job.enqueued', node);
}
