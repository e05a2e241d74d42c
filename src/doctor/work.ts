/** Whether the flows that should be moving have what they need. */
import type { Finding } from '../engine/backend.js';
import type { Node } from '../engine/rules/model.js';
import { countsByQueue, countsOf } from '../engine/runtime/counts.js';
import { serves } from '../engine/runtime/presence.js';
import { firstOf, number, plural } from '../engine/values/words.js';
import type { Sample, SampledFlow } from './sample.js';

const LONG_RUN = 3_600_000;
const CLASSES_SHOWN = 10;

const flowsNamed = (ids: string[]): string => `${ids.length === 1 ? 'flow' : 'flows'} ${firstOf(ids)}`;

function warning(check: string, message: string, cure: string): Finding {
  return { check, level: 'warning', message, cure };
}

function orElse(findings: Finding[], check: string, message: string): Finding[] {
  return findings.length > 0 ? findings : [{ check, level: 'ok', message }];
}

/** The ids of the flows that have each key. */
function flowsBy(flows: SampledFlow[], keysOf: (flow: SampledFlow) => string[]): [string, string[]][] {
  const ids = new Map<string, string[]>();
  for (const sampled of flows) {
    for (const key of new Set(keysOf(sampled))) ids.set(key, [...(ids.get(key) ?? []), sampled.flow.id]);
  }
  return [...ids];
}

function queuesNeededBy({ flow }: SampledFlow): string[] {
  return [...countsByQueue(flow.tally)]
    .filter(([, counts]) => counts.pending ?? counts.enqueued ?? counts.waiting ?? counts.running)
    .map(([queue]) => queue);
}

export function checkQueues({ flows, workers, paused }: Sample): Finding[] {
  const unserved = flowsBy(flows, (sampled) =>
    queuesNeededBy(sampled).filter((queue) => !workers.some((worker) => serves(worker, queue, sampled.flow.id))),
  );
  const findings = [
    ...unserved.map(([queue, ids]) =>
      warning(
        'queues',
        `No worker serves the queue ${queue}, needed by ${flowsNamed(ids)}.`,
        `Start one with "gush worker", which serves every queue, or add "-q ${queue}" to one.`,
      ),
    ),
    ...[...paused].map((queue) =>
      warning('queues', `The queue ${queue} is paused.`, `Resume it with "gush queues resume ${queue}".`),
    ),
  ];
  const served = `Every queue with work is served, by ${plural(workers.length, 'live worker')}.`;
  return orElse(findings, 'queues', workers.length > 0 ? served : 'No worker is running, and no flow needs one.');
}

function classNeededBy({ spec, record, class: stored }: Node): string | undefined {
  const needsNone = spec.kind === 'gate' || spec.kind === 'external' || record.scope !== undefined;
  return needsNone ? undefined : (spec.task?.workflow ?? stored);
}

/** A queue that no worker serves at all is a finding of its own. */
export function checkClasses({ flows, workers }: Sample, exported: string[]): Finding[] {
  const cure =
    "Export each from the workers' Gushfile, or give a renamed class its old name as storedAs, and restart the workers.";
  const classes = new Map(workers.map((worker) => [worker, new Set(worker.classes)]));
  const lacking = new Map<string, Set<string>>();
  const held = flowsBy(flows, ({ flow, jobs }) =>
    jobs.flatMap((job) => {
      const needed = classNeededBy(job);
      const serving = workers.filter((worker) => serves(worker, job.queue, flow.id));
      if (!needed || serving.length === 0 || serving.some((worker) => classes.get(worker)!.has(needed))) return [];
      lacking.set(job.queue, (lacking.get(job.queue) ?? new Set<string>()).add(needed));
      return job.queue;
    }),
  );
  const findings = held.map(([queue, ids]) => {
    const names = [...lacking.get(queue)!];
    const what = `${names.length === 1 ? 'class' : 'classes'} ${firstOf(names, CLASSES_SHOWN)}`;
    return warning('classes', `No worker on the queue ${queue} has the ${what}, needed by ${flowsNamed(ids)}.`, cure);
  });
  const reported = new Set([...lacking.values()].flatMap((names) => [...names]));
  const unknown = exported.filter((name) => !reported.has(name) && ![...classes.values()].some((has) => has.has(name)));
  if (unknown.length > 0 && workers.some(({ flowId }) => flowId === null)) {
    findings.push(
      warning(
        'classes',
        `No worker has ${firstOf(unknown, CLASSES_SHOWN)}, which the Gushfile exports.`,
        'Restart the workers with this Gushfile.',
      ),
    );
  }
  return orElse(findings, 'classes', 'No worker lacks a class that is needed of it.');
}

/** Only a decision moves a flow that has no lease, so without a gate to decide it never moves again. */
function isStranded({ flow, leases, jobs }: SampledFlow): boolean {
  if (leases.length > 0) return false;
  const { waiting = 0 } = countsOf(flow.tally);
  const seen = jobs.filter(({ state }) => state === 'waiting');
  const mayHaveGate = seen.length < waiting || seen.some(({ spec }) => spec.kind === 'gate');
  return !mayHaveGate;
}

export function checkStuck({ flows, total, workers }: Sample, now: number): Finding[] {
  const live = new Set(workers.map(({ id }) => id));
  const idsOf = (test: (flow: SampledFlow) => boolean): string[] => flows.filter(test).map(({ flow }) => flow.id);
  const stranded = idsOf(isStranded);
  const abandoned = idsOf(({ leases }) => leases.some(({ holder }) => holder !== null && !live.has(holder)));
  const slow = workers
    .flatMap(({ running }) => running)
    .filter(({ startedAt }) => now - Date.parse(startedAt) > LONG_RUN)
    .map(({ flowId }) => flowId);
  const findings: Finding[] = [];
  if (stranded.length > 0) {
    findings.push({
      check: 'flows',
      level: 'error',
      message: `Nothing will move ${flowsNamed(stranded)}: the store has lost the record of what runs next.`,
      cure: 'Run "gush stop ID" and then "gush start ID", which works that out again.',
    });
  }
  if (abandoned.length > 0) {
    const cure = 'Start a worker with "gush worker". Any live one takes over within twice lockDuration.';
    findings.push(warning('flows', `A worker that is gone holds jobs of ${flowsNamed(abandoned)}.`, cure));
  }
  if (slow.length > 0) {
    const cure = 'If a job hangs, run "gush cancel ID" and "gush retry ID", and give it a timeout.';
    findings.push(warning('flows', `A job has run for over an hour in ${flowsNamed([...new Set(slow)])}.`, cure));
  }
  const scope =
    flows.length < total
      ? `the ${flows.length} oldest and newest of ${number(total)} running flows`
      : plural(total, 'running flow');
  return orElse(
    findings,
    'flows',
    total === 0 ? 'No flow is running.' : `Looked at ${scope}, and found none lost or hung.`,
  );
}
