/** Finding the outputs that a job or a scope's end reads. */
import type { Source } from '../definition/spec.js';
import { listOf, type Ranges } from '../values/ranges.js';
import type { Codec } from '../values/serializer.js';
import type { Draft } from './draft.js';
import type { Node } from './model.js';

/** These settled jobs with their outputs, each hidden join replaced by the jobs that it stands for. */
export function needOutputs(draft: Draft, jobs: Ranges | undefined): Node[] | undefined {
  const nodes = draft.needAll(listOf(jobs), 'output');
  if (!nodes?.some(isJoin)) return nodes;
  const groups = nodes.map((node) => (isJoin(node) ? needOutputs(draft, node.spec.parents) : [node]));
  return groups.includes(undefined) ? undefined : [...new Set(groups.flat() as Node[])];
}

const isJoin = (node: Node): boolean => node.spec.kind === 'join';

/** A job's name within its own workflow. */
export function localName(name: string): string {
  return name.slice(name.lastIndexOf('/') + 1);
}

export function valueOf(nodes: Node[], pick: Source['pick'], codec: Codec): unknown {
  let value: unknown = null;
  if (nodes.length === 1) value = codec.output(nodes[0]!);
  if (nodes.length > 1) value = Object.fromEntries(nodes.map((node) => [localName(node.name), codec.output(node)]));
  for (const field of pick ?? []) {
    if (value === null || value === undefined) break;
    value = Object.hasOwn(Object(value) as object, field) ? (value as Record<string, unknown>)[field] : undefined;
  }
  return value;
}
