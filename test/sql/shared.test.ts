import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import pg from 'pg';
import { expect, onTestFinished, test } from 'vitest';
import { openBackend } from '../../dist/backends/open.js';
import { applyAll, scanAll } from '../../dist/contract/rig.js';
import { change, creation, creationAt, heldLease, jobOf, jobsOf, range, under } from '../../dist/contract/samples.js';
import { JOB_STATES } from '../../dist/engine/states.js';
import { onEachBackend } from '../support/backends.ts';
import { leftovers, openSqlite } from '../support/raw.ts';

const dist = new URL('../../dist/', import.meta.url).href;

onEachBackend(
  (backend) => {
    const isSqlite = backend.name === 'sqlite';
    const target = (): any =>
      isSqlite ? { kind: 'sqlite', path: backend.url.slice('sqlite:'.length) } : { kind: 'postgres', url: backend.url };
    const options = () => ({ namespace: backend.namespace, lockDuration: 15_000, poolSize: 2 });
    const open = async (more = {}) => {
      const opened = await openBackend(target(), { ...options(), ...more });
      onTestFinished(() => opened.close());
      return opened;
    };
    const raw = async (sql: string) => {
      if (isSqlite) return void openSqlite(backend.url).exec(sql).close();
      const client = new pg.Client(backend.url);
      await client.connect();
      await client.query(sql).finally(() => client.end());
    };

    // First, since it looks at the whole database.
    test('removed flows leave no row, whichever connections wrote to them', async () => {
      const [first, second] = [await open(), await open()];
      const parts = { insert: jobsOf(3), counters: { a: 1 }, tally: { 'total:q': 3 } };
      await applyAll(first.store, [creation('a', { ...parts, open: [heldLease()] }), creation('b', parts)]);
      await applyAll(second.store, [change('a', { lease: under(1), count: [['b', 1]], tally: { 'failed:q': 1 } })]);
      expect(await leftovers(backend.url)).not.toEqual([]);
      await Promise.all([
        applyAll(first.store, [change('a', { lease: under(2, null), remove: true })]),
        applyAll(second.store, [change('b', { remove: true })]),
      ]);
      expect(await leftovers(backend.url)).toEqual([]);
    });

    test('processes race on first use, and what they were told is stored outlives a SIGKILL', async () => {
      const script = (id: string) => `
        import { openBackend } from '${dist}backends/open.js';
        import { creation } from '${dist}contract/samples.js';
        const { store, queue } = await openBackend(${JSON.stringify(target())}, ${JSON.stringify(options())});
        await queue.arePaused(['q']);
        await store.write([creation('${id}')]);
        process.kill(process.pid, 'SIGKILL');`;
      const ids = ['a', 'b', 'c', 'd'];
      const run = (id: string) => promisify(execFile)(process.execPath, ['--input-type=module', '-e', script(id)]);
      const endings = await Promise.all(ids.map((id) => run(id).catch((error) => error.signal ?? error.stderr)));
      expect(endings).toEqual(ids.map(() => 'SIGKILL'));
      expect(await (await open()).store.matchFlows('', 10)).toEqual(ids);
    });

    test('a newer format is refused, also for a migration', async () => {
      await open();
      const table = isSqlite ? `"gush:${backend.namespace}:format"` : `gush_${backend.namespace}.format`;
      await raw(`UPDATE ${table} SET version = 2`);
      for (const forMigration of [false, true]) {
        await expect(open({ forMigration })).rejects.toMatchObject({ code: 'GUSH_FORMAT' });
      }
    });

    test('tables of the application may have the same names', async () => {
      await raw("CREATE TABLE leases (id text PRIMARY KEY); INSERT INTO leases VALUES ('held')");
      const { store } = await open();
      await applyAll(store, [creation('f', { open: [heldLease()] }), change('f', { close: ['held'], remove: true })]);
      await expect(raw("INSERT INTO leases VALUES ('held')")).rejects.toThrow(/unique/i);
    });

    // The tally tells the scan how big the store is, which decides how it goes on.
    test.each([100, 2000])('a scan finds rare jobs far apart, in flows that claim %i jobs', async (total) => {
      const { store } = await open();
      const rare = [2499, 2498, 900, 3];
      const insert = (place: number) =>
        range(20).map((index) =>
          jobOf(
            index,
            index === 7 && rare.includes(place) ? { class: 'Rare', state: 'succeeded', queue: `q${place}` } : {},
          ),
        );
      const flowAt = (place: number) =>
        creationAt(`f${place}`, place, { insert: insert(place), tally: { 'total:q': total } });
      await applyAll(store, range(2500).map(flowAt));
      for (const limit of [1, 3, 100]) {
        // An index finds the class, and none the state.
        for (const filter of [{ class: 'Rare' }, { states: ['succeeded' as const] }]) {
          const found = await scanAll(store, filter, limit);
          expect(found.map(({ flow }) => flow)).toEqual(rare.map((place) => `f${place}`));
        }
      }
    });

    test('a job is found by each state that it gets, by whichever kind of write, and by no other', async () => {
      const { store } = await open();
      await applyAll(store, [creation('f', { insert: jobsOf(2), open: [heldLease()] })]);
      for (const [at, state] of JOB_STATES.entries()) {
        await applyAll(store, [change('f', { lease: under(at + 1), update: [{ index: 0, state, record: '' }] })]);
        const parts = { update: [{ index: 1, state, record: '' }], insert: [jobOf(at + 2, { state })] };
        await applyAll(store, [change('f', { ...parts, discard: at > 0 ? [at + 1] : [] })]);
        for (const sought of JOB_STATES) {
          for (const flow of [undefined, 'f']) {
            const found = await scanAll(store, { flow, states: [sought] }, 2);
            expect(found.map(({ job }) => job.index)).toEqual(sought === state ? [0, 1, at + 2] : []);
          }
        }
      }
    });

    test('the longest class and queue fit in the index, and classes that begin alike are told apart', async () => {
      const { store } = await open();
      const text = (seed: number) => String.fromCodePoint(...range(499).map((n) => 0x4e00 + ((n * n * seed) % 20_011)));
      const insert = ['a', 'b'].map((end, index) => jobOf(index, { class: text(7919) + end, queue: text(104_729) }));
      await applyAll(store, [creation('f', { insert })]);
      expect(await scanAll(store, { class: insert[1]!.class })).toEqual([{ flow: 'f', job: insert[1] }]);
    });
  },
  ['sqlite', 'postgres'],
);
