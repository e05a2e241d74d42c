import assert from 'node:assert/strict';
import type { Store, Write } from '../engine/backend.js';
import { apply, applyAll, type Cases, kinds, same, verdictOf } from './rig.js';
import { change, creation, headOf, heldLease, jobOf, jobsOf, leaseOf, range, under, unguarded } from './samples.js';

const OK = { is: 'ok', counted: [], granted: false };

async function picture(store: Store): Promise<unknown[]> {
  return [
    await store.readFlows(['f', 'rival', 'new']),
    await store.readJobs('f', range(5), { outputs: true }),
    await store.readJobs('new', range(5), { outputs: true }),
    await store.readLogs('f', range(5)),
    await store.leasesOf(['f', 'new']),
    await store.tally(),
  ];
}

export const verdictCases: Cases = {
  async 'guards are checked in order, and a refused write changes nothing'({ store }) {
    const ticket = { key: 'key', holder: 'first' };
    await applyAll(store, [
      creation('rival', { head: headOf({ uniqueKey: 'taken' }) }),
      creation('f', {
        insert: jobsOf(2),
        counters: { c: 1 },
        open: [heldLease(), leaseOf('closed'), leaseOf('rewritten')],
        join: [{ ...ticket, capacity: 1, lease: 'closed' }],
      }),
    ]);
    const everything: Write = change('f', {
      lease: under(1),
      head: headOf({ epoch: 'e2', uniqueKey: 'taken' }),
      discard: [0],
      insert: [jobOf(2)],
      update: [{ index: 1, state: 'failed', record: 'r', output: 'o', log: 'l' }],
      tally: { 'total:q': 1 },
      counters: { c: 100 },
      count: [['c', 10]],
      close: ['closed'],
      rewrite: [{ id: 'rewritten', body: 'new' }],
      open: [leaseOf('opened')],
      leave: [ticket],
      join: [{ key: 'free', holder: 'intruder', capacity: 1, lease: 'rewritten' }],
    });
    const { create } = creation('f');
    const refusals: [Partial<Write>, object][] = [
      [{ lease: under(1, 'b', 'missing'), epoch: 'old' }, { is: 'revoked' }],
      [{ lease: { ...under(1), token: 'other' }, head: headOf() }, { is: 'revoked' }],
      [{ lease: { ...under(0), token: 'other' } }, { is: 'revoked' }],
      [{ lease: under(1, 'b', 'rewritten') }, { is: 'revoked' }],
      [{ lease: under(2), epoch: null, create }, { is: 'revoked' }],
      [{ epoch: null, create }, { is: 'exists' }],
      [{ epoch: 'old' }, { is: 'stale' }],
      [{ epoch: 'old', remove: true }, { is: 'stale' }],
      [{ flow: 'new', lease: undefined, count: undefined }, { is: 'stale' }],
      [{}, { is: 'overlap', flow: 'rival' }],
      [
        { flow: 'new', epoch: null, create, lease: undefined, count: undefined },
        { is: 'overlap', flow: 'rival' },
      ],
    ];
    const before = await picture(store);
    for (const [parts, verdict] of refusals) {
      same(await verdictOf(store, { ...everything, ...parts }), verdict);
      same(await picture(store), before);
    }

    const join = (key: string): Write['join'] => [{ key, holder: 'second', capacity: 1, lease: 'rewritten' }];
    const verdict = await verdictOf(store, change('f', { lease: under(1), count: [['c', 1]], join: join('key') }));
    same(verdict, { ...OK, counted: [2] });
    assert((await apply(store, change('f', { join: join('free') }))).granted);
  },

  async 'a repeat under a lease changes nothing and gives the same counts'({ store }) {
    await apply(store, creation('f', { insert: jobsOf(1), open: [heldLease()] }));
    const count: Write['count'] = [
      ['a', 2],
      ['b', -1],
    ];
    const write = change('f', { lease: under(1), count, tally: { 'running:q': 1 }, report: true });
    const verdict = { ...OK, counted: [2, -1], tally: { 'running:q': 1 } };
    same(await store.write([write, write]), [verdict, verdict]);
    // The repeat is recognised before the epoch is looked at.
    await apply(store, change('f', { head: headOf({ epoch: 'e2' }) }));
    const before = await picture(store);
    same(await verdictOf(store, write), verdict);
    same(await picture(store), before);

    const next: Write = { flow: 'f', epoch: 'e2', lease: under(2) };
    same(await store.write([next, next, write]), [OK, OK, { is: 'revoked' }]);
    same((await apply(store, { ...next, lease: under(3), count })).counted, [4, -2]);
  },

  async 'a repeat of a new head is ok and changes nothing'({ store }) {
    const create = creation('f', { insert: jobsOf(1), tally: { 'total:q': 1 }, open: [leaseOf('l')] });
    await applyAll(store, [create, change('f', { close: ['l'] }), create]);
    const write = change('f', { head: headOf({ epoch: 'e2', uniqueKey: 'k' }), tally: { 'failed:q': 1 } });
    same(await store.write([write, write]), [OK, OK]);
    same([await store.tally(), await store.leasesOf(['f'])], [{ 'total:q': 1, 'failed:q': 1 }, []]);
    same(await verdictOf(store, create), { is: 'exists' });
  },

  async 'a repeat of the write that closed its lease is revoked'({ store }) {
    await apply(store, creation('f', { open: [heldLease()] }));
    const write = change('f', { lease: under(1, null), tally: { 'succeeded:q': 1 } });
    same(await store.write([write, write]), [OK, { is: 'revoked' }]);
    same([await store.tally(), await store.leasesOf(['f'])], [{ 'succeeded:q': 1 }, []]);
  },

  async 'a unique key passes on once its flow gives it up'({ store }) {
    const keyed = (epoch: string, uniqueKey: string | null): Partial<Write> => ({ head: headOf({ epoch, uniqueKey }) });
    const verdicts = await store.write([
      creation('a', keyed('e1', 'k')),
      creation('b', keyed('e1', 'K')),
      change('a', keyed('e2', 'k')),
      change('b', keyed('e2', 'k')),
      { flow: 'a', epoch: 'e2', ...keyed('e3', null) },
      change('b', keyed('e2', 'k')),
      creation('c', keyed('e1', 'K')),
      creation('d', keyed('e1', 'k')),
    ]);
    same(verdicts, [OK, OK, OK, { is: 'overlap', flow: 'a' }, OK, OK, OK, { is: 'overlap', flow: 'b' }]);
  },

  async 'each write of a batch sees the ones before it and gets its own verdict'({ store }) {
    const step = (seq: number, state: 'running' | 'succeeded'): Write =>
      change('f', {
        lease: under(seq),
        update: [{ index: 0, state, record: `r${seq}` }],
        count: [['c', 1]],
        tally: { [`${state}:q`]: 1 },
        report: true,
      });
    const verdicts = await store.write([
      step(1, 'running'),
      creation('f', { insert: jobsOf(1), open: [heldLease()] }),
      step(1, 'running'),
      change('missing', {}),
      step(2, 'succeeded'),
      change('f', { head: headOf({ epoch: 'e2' }) }),
      step(3, 'running'),
      creation('g', { insert: jobsOf(2), tally: { 'total:q': 2 } }),
      change('g', { remove: true }),
      change('g', {}),
      creation('g', { insert: [jobOf(1, { name: 'again' })] }),
    ]);
    assert.equal(kinds(verdicts).join(' '), 'revoked ok ok stale ok ok stale ok ok stale ok');
    same(verdicts[2], { ...OK, counted: [1], tally: { 'running:q': 1 } });
    same(verdicts[4], { ...OK, counted: [2], tally: { 'running:q': 1, 'succeeded:q': 1 } });
    same(await store.readJobs('f', [0], { outputs: false }), [jobOf(0, { state: 'succeeded', record: 'r2' })]);
    same(await store.readJobs('g', [0, 1], { outputs: false }), [jobOf(1, { name: 'again' })]);
    same(await store.tally(), { 'running:q': 1, 'succeeded:q': 1 });
  },

  async 'counters belong to a flow, and are replaced before they are added to'({ store }) {
    await apply(store, creation('f', { counters: { a: 5, b: 7 }, open: [heldLease()] }));
    await apply(store, creation('g', { counters: { a: 100 } }));
    const counted = async (seq: number, keys: string[], counters?: Write['counters']): Promise<number[]> =>
      (await apply(store, change('f', { lease: under(seq), counters, count: keys.map((key) => [key, -1]) }))).counted;
    assert.deepEqual(await counted(1, ['z', 'b', 'a']), [-1, 6, 4]);
    assert.deepEqual(await counted(2, ['a', 'b'], { a: 1 }), [0, -1]);
    assert.deepEqual(await counted(3, ['a']), [-1]);
    assert.deepEqual(await counted(4, ['a', 'b'], {}), [-1, -1]);
    const many = range(3000).map(String);
    assert.deepEqual(
      await counted(5, many, Object.fromEntries(many.map((key) => [key, Number(key) + 1]))),
      range(3000),
    );
  },

  async 'a write with no epoch needs no flow and creates none'({ store }) {
    await applyAll(store, [unguarded('gone', { open: [heldLease()] }), unguarded('gone', { lease: under(1) })]);
    same(await store.leasesOf(['gone']), [{ ...heldLease(), flow: 'gone', body: 'body-1', seq: 1, counted: [] }]);
    same([await store.readFlows(['gone']), await store.countFlows({})], [[null], 0]);
  },
};
