import assert from 'node:assert/strict';
import type { Store, Write } from '../engine/backend.js';
import { apply, assertSince, type Cases, same } from './rig.js';
import { leaseOf, unguarded } from './samples.js';

/** A waiter with a flow and a dormant lease, both of its name. */
export function joining(holder: string, capacity: number, key = 'key'): Write {
  return unguarded(holder, { open: [leaseOf(holder)], join: [{ key, holder, capacity, lease: holder }] });
}

function leaving(holder: string, key = 'key'): Write {
  return unguarded(holder, { leave: [{ key, holder }] });
}

/** The waiters whose leases became due since the last call. */
export async function woken(store: Store): Promise<string[]> {
  const { leases } = await store.dueLeases(1000, 600_000);
  return leases.map((lease) => lease.id).toSorted();
}

async function expectGrants(store: Store, steps: [write: Write, ...granted: string[]][]): Promise<void> {
  for (const [write, ...granted] of steps) {
    assert.equal((await apply(store, write)).granted, granted.length > 0);
    assert.deepEqual(await woken(store), granted);
  }
}

export const lineCases: Cases = {
  async 'a free key is granted at once, and its lease is due now'({ store }) {
    const before = await store.now();
    same(await apply(store, joining('a', 1)), { is: 'ok', counted: [], granted: true });
    const [lease] = await store.leasesOf(['a']);
    await assertSince(store, before, lease!.checkAt);
  },

  async 'waiters are granted in the order in which they joined'({ store }) {
    await expectGrants(store, [
      [joining('z', 2), 'z'],
      [joining('y', 2), 'y'],
      [joining('x', 2)],
      [joining('w', 2)],
      [joining('elsewhere', 1, 'Key'), 'elsewhere'],
      [leaving('y'), 'x'],
      [joining('v', 2)],
      [leaving('x'), 'w'],
      [leaving('z'), 'v'],
    ]);
  },

  async 'a waiter may leave, and leaving twice frees one place'({ store }) {
    await expectGrants(store, [
      [joining('a', 1), 'a'],
      [joining('b', 1)],
      [joining('c', 1)],
      [joining('d', 1)],
      [leaving('b')],
      [leaving('missing')],
      [leaving('a', 'missing')],
      [leaving('a'), 'c'],
      [leaving('a')],
    ]);
  },

  async 'the capacity of the first waiter decides, and nobody overtakes it'({ store }) {
    await expectGrants(store, [
      [joining('a', 1), 'a'],
      [joining('narrow', 1)],
      [joining('b', 3)],
      [joining('c', 3)],
      [joining('d', 3)],
      [leaving('narrow'), 'b', 'c'],
    ]);
  },

  async 'a repeated join takes no second place'({ store }) {
    const again = (holder: string): Write => ({ ...joining(holder, 1), open: undefined });
    await expectGrants(store, [
      [joining('a', 1), 'a'],
      [joining('b', 1)],
      [joining('c', 1)],
      [again('b')],
      [again('a')],
      [leaving('a'), 'b'],
      [leaving('b'), 'c'],
      [leaving('c')],
      [joining('d', 1), 'd'],
    ]);
  },

  async 'one write leaves before it joins, and grants on every key that it touches'({ store }) {
    const join = ['key', 'other'].map((key) => ({ key, holder: 'a', capacity: 1, lease: 'a' }));
    const rejoin = unguarded('a', { leave: join.map(({ key, holder }) => ({ key, holder })), join: [join[0]!] });
    await expectGrants(store, [
      [{ ...joining('a', 1), join }, 'a'],
      [joining('b', 1)],
      [joining('c', 1, 'other')],
      [rejoin, 'b', 'c'],
      [leaving('b'), 'a'],
    ]);
  },

  async 'a grant to a waiter whose lease is gone brings no lease back'({ store }) {
    await expectGrants(store, [[joining('a', 1), 'a'], [joining('b', 1)], [unguarded('b', { close: ['b'] })]]);
    await apply(store, leaving('a'));
    same([await woken(store), await store.leasesOf(['b'])], [[], []]);
  },
};
