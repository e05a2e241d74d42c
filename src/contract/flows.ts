import assert from 'node:assert/strict';
import type { FlowFilter } from '../engine/backend.js';
import { apply, applyAll, type Cases, idsOf, same, scanAll } from './rig.js';
import {
  AWKWARD,
  change,
  creation,
  creationAt,
  FAR_FUTURE,
  headOf,
  heldLease,
  jobsOf,
  POSITION,
  under,
} from './samples.js';

const ALL = { offset: 0, limit: 100, order: 'asc' } as const;

export const flowCases: Cases = {
  async 'a flow comes back as it was created, and a missing one is null'({ store }) {
    const head = headOf({ startedAt: 0, finishedAt: 1_800_000_000_123, expiresAt: FAR_FUTURE, uniqueKey: 'k' });
    await apply(store, creation('f', { head, tally: { 'total:q': 2 } }));
    const flow = { id: 'f', name: 'Flow', position: POSITION, input: 'input', tally: { 'total:q': 2 }, ...head };
    same(await store.readFlows(['missing', 'f', 'F', 'f']), [null, flow, null, flow]);
  },

  async 'a new head replaces every field of the old one'({ store }) {
    const full = headOf({ startedAt: 1, finishedAt: 2, expiresAt: 3, uniqueKey: 'k', output: 'out', error: 'err' });
    await apply(store, creation('f', { head: full, tally: { 'total:q': 1 } }));
    const [before] = await store.readFlows(['f']);
    const head = headOf({ epoch: 'e2', status: 'stopped', meta: 'other' });
    await apply(store, change('f', { head }));
    same(await store.readFlows(['f']), [{ ...before, ...head }]);
    same(await store.expiredFlows(0, 10), []);
  },

  async 'opaque fields, ids and names are kept exactly'({ store }) {
    for (const text of AWKWARD) {
      const id = `id ${text}`;
      const create = { name: `name ${text}`, position: POSITION, input: text };
      const head = headOf({ meta: text, output: text, error: text, uniqueKey: id });
      const tally = { [`total:q ${text}`]: 1 };
      await apply(store, creation(id, { create, head, tally }));
      const flow = { id, tally, ...create, ...head };
      same(await store.readFlows([id]), [flow]);
      same(await store.listFlows({ name: create.name }, ALL), [flow]);
    }
  },

  async 'matchFlows takes a prefix literally and orders by bytes'({ store }) {
    const ids = ['a', 'a%', 'a*', 'aB', 'a_', 'ab', 'abc', 'aé', 'a\uffff', 'a😀'];
    await applyAll(
      store,
      [...ids.toReversed(), 'A', 'b'].map((id) => creation(id)),
    );
    assert.deepEqual(await store.matchFlows('a', 100), ids);
    assert.deepEqual(await store.matchFlows('a', 2), ['a', 'a%']);
    assert.deepEqual(await store.matchFlows('ab', 100), ['ab', 'abc']);
    for (const id of ['a%', 'a_', 'a*']) assert.deepEqual(await store.matchFlows(id, 100), [id]);
    assert.deepEqual(await store.matchFlows('c', 100), []);
  },

  async 'listFlows pages by position and then id, either way'({ store }) {
    await applyAll(store, [creationAt('a', 3), creationAt('c', 1), creationAt('D', 1), creationAt('z', 0)]);
    const list = async (offset: number, limit: number, order: 'asc' | 'desc'): Promise<string[]> =>
      idsOf(await store.listFlows({}, { offset, limit, order }));
    assert.deepEqual(await list(0, 10, 'asc'), ['z', 'D', 'c', 'a']);
    assert.deepEqual(await list(0, 10, 'desc'), ['a', 'c', 'D', 'z']);
    assert.deepEqual(await list(1, 2, 'asc'), ['D', 'c']);
    assert.deepEqual(await list(2, 1, 'desc'), ['D']);
    assert.deepEqual(await list(4, 10, 'asc'), []);
  },

  async 'listFlows and countFlows filter by status, name and position'({ store }) {
    const failed = { head: headOf({ status: 'failed' }) };
    await applyAll(store, [
      creationAt('a', 0, failed, 'One'),
      creationAt('b', 1, {}, 'Two'),
      creationAt('c', 2, {}, 'One'),
      creationAt('d', 3, failed, 'Two'),
      creationAt('e', 4, {}, 'One'),
      change('c', { head: headOf({ epoch: 'e2', status: 'finished' }) }),
    ]);
    const expectations: [FlowFilter, string][] = [
      [{}, 'abcde'],
      [{ statuses: ['running'] }, 'be'],
      [{ statuses: ['finished', 'failed'] }, 'acd'],
      [{ statuses: ['stopped'] }, ''],
      [{ name: 'One' }, 'ace'],
      [{ name: 'one' }, ''],
      [{ since: POSITION + 1 }, 'bcde'],
      [{ until: POSITION + 2 }, 'ab'],
      [{ name: 'One', statuses: ['running', 'failed'] }, 'ae'],
      [{ name: 'Two', statuses: ['running', 'failed'], since: POSITION + 1, until: POSITION + 3 }, 'b'],
    ];
    for (const [filter, expected] of expectations) {
      const ids = expected.split('');
      assert.deepEqual(idsOf(await store.listFlows(filter, ALL)), ids);
      const page = await store.listFlows(filter, { offset: 1, limit: 2, order: 'desc' });
      assert.deepEqual(idsOf(page), ids.toReversed().slice(1, 3));
      assert.equal(await store.countFlows(filter), ids.length);
    }
  },

  async 'expiredFlows gives those whose time has come, earliest first'({ store }) {
    const times = { late: await store.now(), early: 10, middle: 20, future: FAR_FUTURE, never: null };
    await applyAll(
      store,
      Object.entries(times).map(([id, expiresAt]) => creation(id, { head: headOf({ expiresAt }) })),
    );
    same(await store.expiredFlows(0, 10), await store.readFlows(['early', 'middle', 'late']));
    assert.deepEqual(idsOf(await store.expiredFlows(1, 1)), ['middle']);
  },

  async 'tallies add up by flow and by namespace, without zeros'({ store }) {
    await apply(store, creation('a', { tally: { 'total:q': 3, 'enqueued:q': 1, 'failed:q': 0 } }));
    await apply(store, creation('b', { tally: { 'total:q': 1, 'total:a:b': 5 } }));
    const { tally } = await apply(store, change('a', { tally: { 'enqueued:q': -1, 'running:q': 1 }, report: true }));
    same(tally, { 'total:q': 3, 'running:q': 1 });
    same((await store.readFlows(['a']))[0]?.tally, tally);
    same((await apply(store, change('b', { report: true }))).tally, { 'total:q': 1, 'total:a:b': 5 });
    same(await store.tally(), { 'total:q': 4, 'running:q': 1, 'total:a:b': 5 });
  },

  async 'remove leaves nothing that a new flow of the same id would meet'({ store }) {
    const head = headOf({ uniqueKey: 'k', expiresAt: 1 });
    const tally = { 'total:q': 2 };
    await apply(store, creation('f', { head, insert: jobsOf(2), tally, counters: { c: 5 } }));
    await apply(store, change('f', { update: [{ index: 0, state: 'failed', record: 'r', output: 'o', log: 'l' }] }));
    await apply(store, change('f', { tally: { 'failed:q': 1 }, remove: true }));

    const reads = [
      await store.listFlows({}, ALL),
      await store.listFlows({ name: 'Flow', statuses: ['running'] }, ALL),
      await store.matchFlows('f', 10),
      await store.expiredFlows(0, 10),
      await store.readJobs('f', [0, 1], { outputs: true }),
      await scanAll(store, {}),
    ];
    same(reads.flat(), []);
    same([await store.readFlows(['f']), await store.countFlows({}), await store.tally()], [[null], 0, {}]);

    await apply(store, creation('other', { head }));
    await apply(store, creation('f', { insert: jobsOf(1), open: [heldLease()] }));
    same(await store.readJobs('f', [0, 1], { outputs: true }), [{ ...jobsOf(1)[0], output: null }]);
    same(await store.readLogs('f', [0]), [null]);
    const verdict = await apply(store, change('f', { lease: under(1), count: [['c', 1]], report: true }));
    same([verdict.counted, verdict.tally], [[1], {}]);
  },
};
