/** Finding the outputs that a job or a scope's end reads. */
import type { Source } from '../definition/spec.js';
import { pickFrom } from '../values/pick.js';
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

/** A job that did not succeed gives null, whatever is picked from it. */
export function valueOf(nodes: Node[], pick: Source['pick'], codec: Codec): unknown {
  if (nodes.length > 1) {
    const picked = pick && nodes.find((node) => localName(node.name) === [pick[0]].flat()[0]);
    if (picked) return valueOf([picked], pick.slice(1), codec);
    const outputs = Object.fromEntries(nodes.map((node) => [localName(node.name), codec.output(node)]));
    return pick ? pickFrom(outputs, pick, 'The block') : outputs;
  }
  const [node] = nodes;
  if (node?.state !== 'succeeded') return null;
  return pick ? pickFrom(codec.output(node), pick, node.name) : codec.output(node);
}
