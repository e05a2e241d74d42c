/**
 * A step that another system's worker runs. Its attempt has two short turns in a slot: one adds the foreign job, one
 * takes its result. In between its lease lies dormant, and a chore watches the foreign job, and removes it afterwards.
 */
import { isSettled } from '../states.js';
import { uniqueId } from '../values/ids.js';
import type { Draft } from './draft.js';
import type { Chore, LeaseBody, Node } from './model.js';

export type WatchChore = Chore & { is: 'watch' };

/** The rest of a foreign job's id is that of the chore which watches it. */
export const FOREIGN_PREFIX = 'gush-';
const FIRST_LOOK = 25;

/** Stores the foreign job's id, and the chore that will remove it, before anything is added under that id. */
export function openWatch(draft: Draft, node: Node): void {
  const id = uniqueId();
  node.record.external = { id: FOREIGN_PREFIX + id, since: draft.now };
  draft.open(null, { chore: watchOf(node) }, draft.now + FIRST_LOOK).id = id;
}

export function watchOf({ index, spec, record }: Node): WatchChore {
  const { id, lease } = record.external!;
  return { is: 'watch', job: index, id, address: spec.external!.address, wasAdded: lease !== undefined };
}

/** Has a foreign job that is no longer wanted removed now. A write cannot change when a lease is due, only replace it. */
export function hastenWatch(draft: Draft, lease: string, chore: WatchChore): void {
  (draft.write.close ??= []).push(lease);
  draft.open(null, { chore }, draft.now);
}

/** Whether the job still wants the result of this foreign job. */
export function awaits(node: Node | undefined, { id }: WatchChore): node is Node {
  return node !== undefined && node.record.external?.id === id && !isSettled(node.state);
}

export function externalDeadline({ spec, record }: Node): number | null {
  return spec.timeout === undefined ? null : record.external!.since + spec.timeout;
}

/** Puts the job to sleep with the limit keys that it holds, until its watch or its timeout wakes it. */
export function delegate(draft: Draft, job: Node, tickets: LeaseBody['tickets']): void {
  const node = draft.edit(job);
  const route = { queue: node.queue, priority: node.spec.priority ?? 0 };
  const lease = draft.open(route, { jobs: [node.index, node.index], tickets }, externalDeadline(node));
  node.state = 'waiting';
  node.record.external = { ...node.record.external!, lease: lease.id };
}
