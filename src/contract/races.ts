import assert from 'node:assert/strict';
import type { Store, Verdict, Write } from '../engine/backend.js';
import { BackendError } from '../engine/errors.js';
import { joining, woken } from './lines.js';
import { apply, applyAll, type Cases, idsOf, kinds, type Rig, same } from './rig.js';
import { change, claimOf, creation, headOf, heldLease, jobsOf, leaseOf, range, under } from './samples.js';

const RIVALS = 4;
const ROUNDS = range(15);

type Race = <T>(run: (store: Store, rival: number) => Promise<T>) => Promise<T[]>;

/** Gives a function that makes one call on several connections at once, repeating it as the engine would. */
async function rivals({ connect }: Rig): Promise<Race> {
  const backends = await Promise.all(range(RIVALS).map(() => connect()));
  return (run) => Promise.all(backends.map(({ store }, rival) => insist(() => run(store, rival))));
}

async function insist<T>(call: () => Promise<T>, tries = 5): Promise<T> {
  try {
    return await call();
  } catch (error) {
    if (tries === 1 || !(error instanceof BackendError && error.transient)) throw error;
    return insist(call, tries - 1);
  }
}

async function expectOneWinner(race: Race, loser: Verdict['is'], writeOf: (rival: number) => Write): Promise<void> {
  const verdicts = await race((store, rival) => store.write([writeOf(rival)]));
  assert.deepEqual(kinds(verdicts.flat()).toSorted(), ['ok', ...range(RIVALS - 1).map(() => loser)].toSorted());
}

export const raceCases: Cases = {
  async 'one of several creates, new heads or takers of a unique key wins'(rig) {
    const race = await rivals(rig);
    for (const round of ROUNDS) {
      const id = `f${round}`;
      await expectOneWinner(race, 'exists', (rival) => creation(`new-${id}`, { head: headOf({ epoch: `e${rival}` }) }));
      await expectOneWinner(race, 'overlap', (rival) =>
        creation(`${id}-${rival}`, { head: headOf({ uniqueKey: id }) }),
      );
      await apply(rig.store, creation(id));
      await expectOneWinner(race, 'stale', (rival) => change(id, { head: headOf({ epoch: `new${rival}` }) }));
    }
  },

  async 'a write that arrives several times at once is applied once'(rig) {
    const race = await rivals(rig);
    await apply(rig.store, creation('f', { open: [heldLease()] }));
    for (const round of ROUNDS) {
      const write = change('f', { lease: under(round + 1), count: [['c', 1]], tally: { 'total:q': 1 } });
      for (const verdict of await race((store) => apply(store, write))) assert.deepEqual(verdict.counted, [round + 1]);
    }
    same(await rig.store.tally(), { 'total:q': ROUNDS.length });
  },

  async 'batches over the same flows in opposite orders lose no count'(rig) {
    const race = await rivals(rig);
    const flows = ['a', 'b', 'c'];
    const open = (flow: string): Write['open'] => range(RIVALS).map((rival) => heldLease(`${flow}${rival}`));
    await applyAll(
      rig.store,
      flows.map((flow) => creation(flow, { open: open(flow) })),
    );
    const counts: number[] = [];
    for (const round of ROUNDS) {
      const verdicts = await race((store, rival) =>
        store.write(
          (rival % 2 === 0 ? flows : flows.toReversed()).map((flow) =>
            change(flow, {
              lease: under(round + 1, 'b', `${flow}${rival}`),
              count: [['c', 1]],
              tally: { 'total:q': 1 },
            }),
          ),
        ),
      );
      counts.push(...verdicts.flat().flatMap((verdict) => (verdict.is === 'ok' ? verdict.counted : [])));
    }
    const each = range(RIVALS * ROUNDS.length).flatMap((count) => flows.map(() => count + 1));
    assert.deepEqual(
      counts.toSorted((a, b) => a - b),
      each,
    );
    same(await rig.store.tally(), { 'total:q': each.length });
  },

  async 'one of several joins to an empty line is granted'(rig) {
    const race = await rivals(rig);
    for (const round of ROUNDS) {
      await race((store, rival) => apply(store, joining(`${round}-${rival}`, 1, `key${round}`)));
      assert.equal((await woken(rig.store)).length, 1);
    }
  },

  async 'one of several claims, amendments, due checks or entry changes wins'(rig) {
    const race = await rivals(rig);
    const winners = (results: unknown[]): number => results.flat().filter(Boolean).length;
    for (const round of ROUNDS) {
      const id = `l${round}`;
      await apply(rig.store, creation(id, { open: [leaseOf(id, { checkAt: 1 })] }));
      assert.deepEqual((await race(async (store) => idsOf((await store.dueLeases(10, 600_000)).leases))).flat(), [id]);
      const to = { token: null, delivery: 'd', holder: null, checkAt: null };
      const amendment = { id, from: { token: null, delivery: null }, to };
      assert.equal(winners(await race((store) => store.amendLeases([amendment]))), 1);
      assert.equal(winners(await race((store, rival) => store.claim([claimOf(id, 'd', `t${rival}`)]))), 1);
      const entry = { kind: 'lock', key: id, expect: null };
      assert.equal(winners(await race((store, rival) => store.putEntry({ ...entry, value: `${rival}` }))), 1);
    }
  },

  async 'a claim sees a write whole or not at all'({ store, connect }) {
    const other = await connect();
    await apply(store, creation('f', { insert: jobsOf(1), open: [heldLease()] }));
    for (const step of range(60)) {
      const mark = `step-${step}`;
      const write = change('f', {
        update: [{ index: 0, state: 'running', record: mark }],
        rewrite: [{ id: 'held', body: mark }],
        tally: { 'total:q': 1 },
      });
      const [[claimed]] = await Promise.all([store.claim([claimOf('held', null)]), apply(other.store, write)]);
      const seen = [
        claimed?.lease.body === mark,
        claimed?.jobs[0]?.record === mark,
        claimed?.flow?.tally['total:q'] === step + 1,
      ];
      assert.equal(new Set(seen).size, 1, `The lease, job and tally disagree: ${seen.join(', ')}.`);
    }
  },
};
