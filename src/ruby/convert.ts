/** Makes the one write that stores a flow of the gem's. The engine's rules work out what its jobs' states imply. */
import type { Write } from '../engine/backend.js';
import { FLOW } from '../engine/definition/spec.js';
import { advance } from '../engine/rules/advance.js';
import { conclude } from '../engine/rules/conclude.js';
import type { FlowMeta, FlowState, Node } from '../engine/rules/model.js';
import { placeTop } from '../engine/rules/place.js';
import { Repair } from '../engine/rules/repair/repair.js';
import { applyCounts, replan } from '../engine/rules/repair/replan.js';
import { fail, makeReady, settle, succeed } from '../engine/rules/transitions.js';
import type { Runtime } from '../engine/runtime/runtime.js';
import { FlowView } from '../engine/runtime/view.js';
import { hasEnded, isSettled } from '../engine/states.js';
import { uniqueId } from '../engine/values/ids.js';
import { blueprintOf } from './graph.js';
import type { RubyFlow, RubyJob } from './records.js';

const FAILURE = { name: 'RubyJobError', message: 'It failed under the Ruby gem, which stores no error.' };

function sortedTimes(jobs: RubyJob[], fields: ('enqueuedAt' | 'startedAt' | 'finishedAt')[]): number[] {
  return jobs.flatMap((job) => fields.flatMap((field) => job[field] ?? [])).sort((a, b) => a - b);
}

export function convert(runtime: Runtime, flow: RubyFlow): Write {
  const times = sortedTimes(flow.jobs, ['enqueuedAt', 'startedAt', 'finishedAt']);
  const createdAt = flow.createdAt ?? times[0] ?? runtime.now();
  // The rules stamp what they decide with the draft's time, which is therefore that of the gem's last change.
  const draft = new Repair(
    new FlowView(runtime, blankOf(runtime, flow, createdAt)),
    times.at(-1) ?? Math.floor(createdAt),
  );
  const { id, name, position, input } = draft.flow;
  draft.write.epoch = null;
  draft.write.create = { name, position, input };
  const place = { flowId: id, prefix: '', queue: runtime.config.queue, globals: flow.globals, codec: draft.codec };
  const { blueprint, jobs } = blueprintOf(flow, runtime.siteFor(place));
  const { scope } = placeTop(draft, blueprint, FLOW);
  const head = draft.editFlow();
  head.meta.scope = scope;
  // A flow without jobs counts as finished in the gem.
  if (times.length > 0 || jobs.length === 0) {
    head.status = 'running';
    head.startedAt = sortedTimes(jobs, ['startedAt'])[0] ?? times[0] ?? draft.now;
    restoreJobs(draft, jobs, flow.notes);
    if (!hasEnded(head.status)) head.status = 'stopped';
  }
  const isUnderWay = head.startedAt !== null && head.status === 'stopped';
  head.expiresAt = isUnderWay ? null : (flow.expiresAt ?? null);
  if (isUnderWay && flow.expiresAt !== undefined) {
    flow.notes.push('It is half run, so its ttl counts from its end and it does not expire before that.');
  }
  return draft.seal();
}

function blankOf(runtime: Runtime, flow: RubyFlow, createdAt: number): FlowState {
  const { id, class: name, args, globals, expiresAt } = flow;
  const uid = uniqueId();
  const ttl = expiresAt === undefined ? undefined : Math.max(0, expiresAt - Math.floor(createdAt));
  return {
    id,
    name,
    position: Math.floor(createdAt * 1000),
    input: runtime.codecFor(uid, name).encode({ args, globals }, null, 'input'),
    meta: { uid, next: 0, ttl } as FlowMeta,
    status: flow.isStopped ? 'stopped' : 'pending',
    tally: {},
    epoch: '',
    uniqueKey: null,
    output: null,
    error: null,
    startedAt: null,
    finishedAt: null,
    expiresAt: null,
  };
}

function restoreJobs(draft: Repair, jobs: RubyJob[], notes: string[]): void {
  jobs.forEach((job, index) => {
    const node = draft.job(index);
    if (job.finishedAt !== undefined) restoreResult(draft, node, job);
    if (job.output !== null && node.state !== 'succeeded') {
      notes.push(`${node.name} did not succeed, so the output that it had set is left out.`);
    }
  });
  skipBypassed(draft, notes);
  jobs.forEach((job, index) => {
    const node = draft.job(index);
    const wasReady = job.enqueuedAt !== undefined && node.state === 'pending';
    if (wasReady && draft.parentsOf(node).every(({ state }) => state === 'succeeded')) restoreReady(draft, node, job);
  });
  replan(draft);
  do advance(draft);
  while (applyCounts(draft));
}

function restoreResult(draft: Repair, node: Node, job: RubyJob): void {
  const { enqueuedAt, startedAt, finishedAt, output } = job;
  if (job.hasFailed) fail(draft, node, FAILURE);
  else succeed(draft, node, output === null ? null : draft.codec.encode(output, node.name, 'output'));
  Object.assign(node.record, { attempts: 1, enqueuedAt, startedAt, finishedAt });
}

function restoreReady(draft: Repair, node: Node, { enqueuedAt, startedAt, wait = 0 }: RubyJob): void {
  node.record.enqueuedAt = enqueuedAt;
  if (startedAt === undefined) return makeReady(draft, node, enqueuedAt! + wait);
  Object.assign(node.record, { attempts: 1, startedAt });
  conclude(draft, node, { is: 'interrupted' });
}

/** The gem can start a flow in its middle. Here no job ends before its parents, so those that it passed by are skipped. */
function skipBypassed(draft: Repair, notes: string[]): void {
  for (const node of draft.ordered().reverse()) {
    if (!isSettled(node.state)) continue;
    for (const parent of draft.parentsOf(node).filter(({ state }) => !isSettled(state))) {
      settle(draft, parent, 'skipped').record.reason = draft.codec.encode(
        'the Ruby gem passed it by',
        parent.name,
        'reason',
      );
      notes.push(`${parent.name} is skipped: it had not ended, though a job after it had.`);
    }
  }
}
