import assert from 'node:assert/strict';
import { FORMAT_VERSION, type Store } from '../engine/backend.js';
import { joining } from './lines.js';
import { deliveryOf, offer } from './queue.js';
import { apply, type Cases, same, scanAll, until } from './rig.js';
import { change, creation, headOf, jobsOf, leaseOf, range } from './samples.js';

/** Collects notices, without the nulls that a store may send at any time. */
async function listen(store: Store): Promise<{ heard: string[]; end: () => void }> {
  const heard: string[] = [];
  const end = await store.subscribe((notice) => {
    if (notice !== null) heard.push(notice);
  });
  return { heard, end };
}

export const lifecycleCases: Cases = {
  async 'a new store is empty, has the current format and a clock'({ store, connect }) {
    same(await store.migrate(), { from: 0, to: FORMAT_VERSION });
    same(await (await connect()).store.migrate(), { from: FORMAT_VERSION, to: FORMAT_VERSION });
    const { leases, next, now } = await store.dueLeases(10, 1000);
    same([leases, next, await store.tally(), await store.countFlows({})], [[], null, {}, 0]);
    assert(Number.isInteger(now) && now <= (await store.now()));
    assert(Math.abs(now - Date.now()) < 86_400_000, 'The clock does not count milliseconds since 1970.');
  },

  async 'empty lists give empty answers'({ store, queue }) {
    await queue.add([]);
    const answers = await Promise.all([
      store.write([]),
      store.readFlows([]),
      store.readJobs('f', [], { outputs: true }),
      store.readLogs('f', []),
      store.claim([]),
      store.amendLeases([]),
      store.leasesOf([]),
      queue.has([]),
      queue.arePaused([]),
    ]);
    for (const answer of answers) assert.deepEqual(answer, []);
  },

  async 'diagnose says something about the server'({ store }) {
    const findings = await store.diagnose();
    assert(findings.length > 0);
    for (const { check, level, message } of findings) {
      assert(check !== '' && message !== '' && ['ok', 'warning', 'error'].includes(level));
    }
  },

  async 'connections that race on first use share one store'({ namespace, connect }) {
    const backends = await Promise.all(range(4).map(() => connect(`${namespace}-new`)));
    await Promise.all(backends.map(({ store }, index) => apply(store, creation(`f${index}`))));
    assert.equal(await backends[0]!.store.countFlows({}), 4);
  },

  async 'namespaces are apart, even those that differ only by case or punctuation'({ namespace, connect }) {
    const stem = namespace.padEnd(37, 'x');
    for (const ending of ['a.b', 'A.b', 'a_b', 'a-b', 'a', '']) {
      const backend = await connect(stem + ending);
      const { store, queue } = backend;
      const { leases } = await store.dueLeases(10, 0);
      same([await store.countFlows({}), await store.tally(), await scanAll(store, {}), leases], [0, {}, [], []]);
      same([await queue.arePaused(['paused']), await queue.consume('q').take()], [[false], null]);

      const parts = { insert: jobsOf(1), tally: { 'total:q': 1 }, open: [leaseOf('l', { checkAt: 1 })] };
      await apply(store, creation('f', { head: headOf({ epoch: `e${ending}`, uniqueKey: 'k' }), ...parts }));
      assert((await apply(store, joining('a', 1))).granted);
      assert(await store.putEntry({ kind: 'kind', key: 'key', value: `v${ending}`, expect: null }));
      await offer(backend, deliveryOf('d'));
      await queue.setPaused('paused', true);
    }
  },

  async 'a subscriber hears what is published and applied in its namespace'({ namespace, store, connect }) {
    const stranger = await connect(`${namespace}-other`);
    const [first, second] = [await listen(store), await listen(store)];
    const long = `"é' ${'x'.repeat(995)}`;
    await stranger.store.publish('foreign');
    await store.publish(long);
    const create = creation('f', { notice: 'created' });
    await store.write([create, create, change('missing', { notice: 'refused' }), change('f', { notice: 'changed' })]);
    await until('the notices arrive', () => first.heard.includes('changed') && second.heard.includes('changed'));
    assert.deepEqual(first.heard, [long, 'created', 'changed']);

    first.end();
    await store.publish('late');
    await until('the last notice arrives', () => second.heard.includes('late'));
    assert(!first.heard.includes('late'));
  },

  async 'a subscriber hears of the notices of another connection, or that it missed some'({ store, connect }) {
    const other = await connect();
    const heard: (string | null)[] = [];
    await store.subscribe((notice) => heard.push(notice));
    const sources = [() => other.store.publish('hello'), () => other.store.write([creation('f', { notice: 'hello' })])];
    for (const send of sources) {
      heard.length = 0;
      await send();
      await until('the notice arrives', () => heard.includes('hello') || heard.includes(null));
    }
  },

  async 'close ends waits, and what was written stays'({ store, connect }) {
    const other = await connect();
    await apply(other.store, creation('f'));
    await other.store.subscribe(() => {});
    await Promise.all([other.queue.consume('q').wait(), other.close()]);
    assert.equal(await store.countFlows({}), 1);
  },
};
