/** Jobs as the store keeps them, and as the rules use them. */
import type { JobChange, JobRow } from '../backend.js';
import type { JobSpec } from '../definition/spec.js';
import type { JobState } from '../states.js';
import { sizeOf } from '../values/ranges.js';
import type { JobRecord, Node } from './model.js';

export function toNode(row: JobRow): Node {
  return nodeOf(row, JSON.parse(row.spec) as JobSpec, parseRecord(row.record));
}

/** The record of a job that ran once and left nothing that a rule looks at. */
const ROUTINE = /^\{"enqueuedAt":\d+,"attempts":1,"startedAt":\d+,"worker":"[^"]*","finishedAt":\d+\}$/;
const NOTHING_OF_NOTE: JobRecord = Object.freeze({});

/**
 * For a worker, which may hold a million parents of one job: neighbours share what they have in common, and the
 * routine record of a job that has succeeded is left out. Such a job must not be written back.
 */
export function toLeanNodes(rows: JobRow[]): Node[] {
  let spec: JobSpec;
  return rows.map((row, at) => {
    const before = rows[at - 1];
    if (row.spec !== before?.spec) spec = JSON.parse(row.spec) as JobSpec;
    if (row.class === before?.class) row.class = before.class;
    if (row.queue === before?.queue) row.queue = before.queue;
    if (row.state === before?.state) row.state = before.state;
    const isRoutine = row.state === 'succeeded' && ROUTINE.test(row.record);
    return nodeOf(row, spec, isRoutine ? NOTHING_OF_NOTE : parseRecord(row.record));
  });
}

function nodeOf(
  { index, name, class: stored, queue, input, state, output }: JobRow,
  spec: JobSpec,
  record: JobRecord,
): Node {
  return { index, name, class: stored, queue, spec, input, state, record, output, parentCount: sizeOf(spec.parents) };
}

function parseRecord(text: string): JobRecord {
  return text === '' ? {} : (JSON.parse(text) as JobRecord);
}

export function toRow(node: Node): JobRow {
  const { index, name, queue, input, state, output } = node;
  const spec = JSON.stringify(node.spec);
  return { index, name, class: node.class, queue, spec, input, state, record: stringifyRecord(node), output };
}

export function toChange(node: Node, output: JobChange['output'], log: JobChange['log']): JobChange {
  return { index: node.index, state: node.state, record: stringifyRecord(node), output, log };
}

/** Jobs that move in the same millisecond mostly have the same record, and comparing is far cheaper than formatting. */
const lastWritten = new Map<JobState, { values: unknown[]; text: string }>();

function stringifyRecord({ state, record }: Node): string {
  const last = lastWritten.get(state);
  if (last && hasValues(record, last.values)) return last.text;
  const json = JSON.stringify(record);
  const text = json === '{}' ? '' : json;
  const values: unknown[] = [];
  for (const key in record) values.push(key, record[key as keyof JobRecord]);
  lastWritten.set(state, { values, text });
  return text;
}

function hasValues(record: JobRecord, values: unknown[]): boolean {
  let at = 0;
  for (const key in record) {
    const value = record[key as keyof JobRecord];
    if (values[at++] !== key || values[at++] !== value || typeof value === 'object') return false;
  }
  return at === values.length;
}
