import assert from 'node:assert/strict';
import { assertSince, type Cases, same, until } from './rig.js';
import { AWKWARD } from './samples.js';

export const entryCases: Cases = {
  async 'entries are read by kind, in the order of their keys'({ store }) {
    for (const key of ['b', 'a', 'c']) assert(await store.putEntry({ kind: 'kind', key, value: `value-${key}` }));
    await store.putEntry({ kind: 'other', key: 'a', value: 'other' });
    const [a, b, c] = ['a', 'b', 'c'].map((key) => ({ key, value: `value-${key}`, expiresAt: null }));
    same(await store.readEntries('kind'), [a, b, c]);
    same(await store.readEntries('kind', ['a', 'c', 'missing']), [a, c]);
    same([await store.readEntries('kind', []), await store.readEntries('missing')], [[], []]);
    assert(await store.putEntry({ kind: 'kind', key: 'a', value: null }));
    same(await store.readEntries('kind'), [b, c]);
  },

  async 'keys and values are kept exactly'({ store }) {
    for (const value of AWKWARD) {
      const key = `key ${value}`;
      await store.putEntry({ kind: 'kind', key, value });
      same(await store.readEntries('kind', [key]), [{ key, value, expiresAt: null }]);
    }
  },

  async 'a change needs the expected value, or the one that it sets'({ store }) {
    const values = [null, '', 'x'];
    for (const stored of values) {
      for (const expect of values) {
        for (const value of values) {
          await store.putEntry({ kind: 'kind', key: 'key', value: stored });
          const succeeds = stored === expect || stored === value;
          const answer = await store.putEntry({ kind: 'kind', key: 'key', value, expect });
          const [entry] = await store.readEntries('kind');
          same(
            { stored, expect, value, answer, result: entry?.value ?? null },
            { stored, expect, value, answer: succeeds, result: succeeds ? value : stored },
          );
        }
      }
    }
  },

  async 'each change sets the expiry anew'({ store }) {
    const entry = { kind: 'kind', key: 'key', value: 'v' };
    const expiry = async (): Promise<number | null> => (await store.readEntries('kind'))[0]!.expiresAt;
    for (const [ttl, expect] of [
      [600_000, null],
      [900_000, 'v'],
      [5_000_000_000, null],
    ] as const) {
      const before = await store.now();
      assert(await store.putEntry({ ...entry, ttl, expect }));
      await assertSince(store, before, await expiry(), ttl);
    }
    await store.putEntry(entry);
    assert.equal(await expiry(), null);
  },

  async 'an entry that has expired does not exist'({ store }) {
    const entry = { kind: 'kind', key: 'key' };
    await store.putEntry({ ...entry, value: 'old', ttl: 20 });
    const stored = await store.now();
    await until('the entry expires', async () => (await store.now()) > stored + 20);
    same([await store.readEntries('kind'), await store.readEntries('kind', ['key'])], [[], []]);
    assert.equal(await store.putEntry({ ...entry, value: 'new', expect: 'old' }), false);
    assert.equal(await store.putEntry({ ...entry, value: 'new', expect: null }), true);
  },
};
