import assert from 'node:assert/strict';
import { type Amendment, type LeaseRow, type NewLease, SMALL_FLOW } from '../engine/backend.js';
import { apply, applyAll, assertSince, type Cases, idsOf, same, verdictOf } from './rig.js';
import {
  AWKWARD,
  change,
  claimOf,
  creation,
  FAR_FUTURE,
  heldLease,
  jobOf,
  jobsOf,
  leaseOf,
  under,
  unguarded,
} from './samples.js';

const CLAIMED = { holder: 'worker', token: 'token', checkAt: FAR_FUTURE };

function rowOf(lease: NewLease, changes: Partial<LeaseRow> = {}): LeaseRow {
  return { ...lease, flow: 'f', seq: 0, counted: [], ...changes };
}

export const leaseCases: Cases = {
  async 'leasesOf gives the leases of the flows as they were opened, by id'({ store }) {
    const chore = leaseOf('B', { queue: null, checkAt: 0 });
    const full = leaseOf('a', { priority: -1_000_000, delivery: 'd', ...CLAIMED });
    await applyAll(store, [
      creation('f', { open: [leaseOf('c'), full, chore] }),
      creation('g', { open: [leaseOf('g')] }),
    ]);
    same(await store.leasesOf(['f', 'missing']), [rowOf(chore), rowOf(full), rowOf(leaseOf('c'))]);
    assert.deepEqual(idsOf(await store.leasesOf(['f', 'g'])).toSorted(), ['B', 'a', 'c', 'g']);
  },

  async 'a body is kept exactly when opened, written and rewritten'({ store }) {
    await apply(store, creation('f', { open: [heldLease(), leaseOf('rewritten')] }));
    for (const [step, body] of AWKWARD.entries()) {
      const parts = { rewrite: [{ id: 'rewritten', body }], open: [leaseOf(`new-${step}`, { body })] };
      await apply(store, change('f', { lease: under(step + 1, body), close: [`new-${step - 1}`], ...parts }));
      const bodies = (await store.leasesOf(['f'])).map((lease) => lease.body);
      assert.deepEqual(bodies, [body, body, body]);
    }
  },

  async 'a write moves its own lease on, and passes over missing ones'({ store }) {
    const other = heldLease('other');
    await apply(store, creation('f', { open: [heldLease(), other, leaseOf('closed')] }));
    const rewrite = ['closed', 'missing', 'other'].map((id) => ({ id, body: 'new' }));
    await apply(store, change('f', { lease: under(1), count: [['c', 3]], close: ['missing', 'closed'], rewrite }));
    same(await store.leasesOf(['f']), [
      rowOf(heldLease(), { seq: 1, body: 'body-1', counted: [3] }),
      rowOf(other, { body: 'new' }),
    ]);
  },

  async 'a claim needs the delivery of an unclaimed lease, or its token'({ store }) {
    const offered = leaseOf('offered', { delivery: 'd' });
    const reserved = leaseOf('reserved', { holder: 'someone' });
    await apply(store, creation('f', { open: [offered, reserved] }));
    const claims = await store.claim([
      claimOf('missing', null),
      claimOf('offered', 'other'),
      claimOf('offered', null),
      claimOf('reserved', 'd'),
      claimOf('offered', 'd'),
      claimOf('offered', 'd', 'rival'),
      claimOf('reserved', null),
    ]);
    same(
      claims.map((claimed) => claimed?.lease ?? null),
      [null, null, null, null, rowOf(offered, CLAIMED), null, rowOf(reserved, CLAIMED)],
    );

    await apply(store, change('f', { lease: under(1, 'b', 'offered'), count: [['c', 1]] }));
    const [again] = await store.claim([{ ...claimOf('offered', 'other'), checkAt: 5 }]);
    const written = rowOf(offered, { ...CLAIMED, checkAt: 5, body: 'b', seq: 1, counted: [1] });
    same(again?.lease, written);
    same(await store.leasesOf(['f']), [written, rowOf(reserved, CLAIMED)]);
  },

  async 'a claim brings the flow, and the jobs of a small one without outputs'({ store }) {
    const insert = jobsOf(SMALL_FLOW).map((job) => ({ ...job, output: 'o' }));
    await applyAll(store, [
      creation('small', { insert, tally: { 'total:q': SMALL_FLOW }, open: [leaseOf('small')] }),
      creation('sparse', { insert: [jobOf(0), jobOf(SMALL_FLOW)], open: [leaseOf('sparse')] }),
      creation('grown', { insert, open: [leaseOf('grown')] }),
      change('grown', { insert: [jobOf(SMALL_FLOW)] }),
    ]);
    const ids = ['small', 'sparse', 'grown'];
    const claims = await store.claim(ids.map((id) => claimOf(id, null)));
    same(
      claims.map((claimed) => claimed?.flow),
      await store.readFlows(ids),
    );
    same(
      claims.map((claimed) => claimed?.jobs),
      [jobsOf(SMALL_FLOW), [], []],
    );
  },

  async 'a lease outlives its flow'({ store }) {
    await applyAll(store, [
      creation('f', { insert: jobsOf(1), open: [leaseOf('held')] }),
      change('f', { remove: true }),
    ]);
    same(await store.claim([claimOf('held', null)]), [
      { lease: rowOf(leaseOf('held'), CLAIMED), flow: null, jobs: [] },
    ]);
    same(await verdictOf(store, change('f', { lease: under(1, null) })), { is: 'stale' });
    await apply(store, unguarded('f', { lease: under(1, null) }));
    same(await store.leasesOf(['f']), []);
  },

  async 'an amendment needs the token and the delivery, and fences the old holder'({ store }) {
    await apply(store, creation('f', { open: [heldLease()] }));
    await apply(store, change('f', { lease: under(1) }));
    const to = { token: null, delivery: 'd', holder: null, checkAt: 7 };
    const amend = (token: string | null, delivery: string | null, id = 'held'): Amendment => ({
      id,
      from: { token, delivery },
      to,
    });
    const right = amend('token', null);
    assert.deepEqual(
      await store.amendLeases([amend(null, null), amend('token', 'd'), amend('token', null, 'missing'), right, right]),
      [false, false, false, true, false],
    );
    same(await store.leasesOf(['f']), [rowOf(heldLease(), { ...to, seq: 1, body: 'body-1' })]);
    same(await verdictOf(store, change('f', { lease: under(2) })), { is: 'revoked' });
    assert.deepEqual(idsOf((await store.dueLeases(10, 0)).leases), ['held']);

    assert.deepEqual(await store.amendLeases([{ ...amend(null, 'd'), to: { ...to, checkAt: null } }]), [true]);
    assert.equal((await store.dueLeases(10, 0)).next, null);
  },

  async 'dueLeases hands out each due lease once, earliest first'({ store }) {
    const times = { b: 20, C: 20, z: 10, later: FAR_FUTURE, never: null, closed: 1, claimed: 1 };
    await apply(store, creation('f', { open: Object.entries(times).map(([id, checkAt]) => leaseOf(id, { checkAt })) }));
    await apply(store, change('f', { close: ['closed'] }));
    await store.claim([claimOf('claimed', null)]);

    const before = await store.now();
    const first = await store.dueLeases(2, 600_000);
    same(first.leases, [rowOf(leaseOf('z', { checkAt: 10 })), rowOf(leaseOf('C', { checkAt: 20 }))]);
    assert.equal(first.next, 20);
    await assertSince(store, before, first.now);

    const second = await store.dueLeases(10, 900_000);
    same([idsOf(second.leases), second.next], [['b'], first.now + 600_000]);
    const stored = await store.leasesOf(['f']);
    assert.equal(stored.find(({ id }) => id === 'b')?.checkAt, second.now + 900_000);
    same((await store.dueLeases(10, 0)).leases, []);
  },
};
