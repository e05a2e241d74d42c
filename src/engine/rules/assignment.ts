import { listOf } from '../values/ranges.js';
import type { Draft } from './draft.js';
import type { Node } from './model.js';
import { needOutputs } from './sources.js';

export interface Parents {
  nodes: Node[];
  /** The items of those that are maps, by the map's index. */
  items?: Map<number, Node[]>;
}

/** All that one attempt reads. Plain data with its values encoded, so that it can go to another process. */
export interface Assignment {
  flow: { id: string; name: string; uid: string; input: string; headers?: Record<string, string> | undefined };
  node: Node;
  /** The job whose input it gets: itself, or the one that it undoes. */
  source: Node;
  /** The jobs behind each of the source's pipes. */
  piped: Node[][];
  /** For an item of a map, the params that all items share. */
  shared?: { map: string; params: string } | undefined;
  parents: Parents;
}

/** Parents that many jobs have in common, by the index of the map or join through which they have them. */
export interface SharedParents {
  get(index: number): Parents | undefined;
  set(index: number, parents: Parents): void;
}

const NO_PARENTS: Parents = { nodes: [] };

export function needAssignment(draft: Draft, node: Node, shared: SharedParents): Assignment | undefined {
  const { undoes, kind } = node.spec;
  const source = undoes === undefined ? node : draft.need(undoes, 'output');
  if (!source) return undefined;
  const map = source.spec.item === undefined ? null : draft.need(source.spec.within!, 'expanded');
  if (map === undefined) return undefined;
  const piped = source.spec.pipes?.map((pipe) => needOutputs(draft, pipe.jobs)) ?? [];
  let parents: Parents | undefined = NO_PARENTS;
  if (source !== node) parents = { nodes: [source] };
  else if (kind !== 'map' && kind !== 'workflow') parents = needParents(draft, map ?? node, shared);
  if (!parents || piped.includes(undefined)) return undefined;
  const { id, name, input, meta } = draft.flow;
  const params = map?.record.scope?.params;
  return {
    flow: { id, name, uid: meta.uid, input, headers: meta.headers },
    node,
    source,
    piped: piped as Node[][],
    shared: map && params !== undefined ? { map: map.name, params } : undefined,
    parents,
  };
}

function needParents(draft: Draft, node: Node, shared: SharedParents): Parents | undefined {
  if (node.parentCount === 0) return NO_PARENTS;
  const only = node.parentCount === 1 ? draft.peek(node.spec.parents![0]!) : undefined;
  const key = node.spec.kind === 'map' ? node.index : only?.spec.kind === 'join' ? only.index : undefined;
  const known = key === undefined ? undefined : shared.get(key);
  if (known) return known;
  const nodes = needOutputs(draft, node.spec.parents);
  if (!nodes) return undefined;
  const parents: Parents = { nodes };
  for (const { index, spec, record } of nodes) {
    if (spec.kind !== 'map' || !record.scope) continue;
    const items = draft.needAll(listOf(record.scope.sinks), 'output');
    if (!items) return undefined;
    (parents.items ??= new Map()).set(index, items);
  }
  if (key !== undefined) shared.set(key, parents);
  return parents;
}
