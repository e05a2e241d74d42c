import assert from 'node:assert/strict';
import type { JobChange, JobFilter } from '../engine/backend.js';
import { apply, applyAll, type Cases, same, scanAll } from './rig.js';
import { AWKWARD, change, creation, creationAt, headOf, jobOf, jobsOf, leaseOf, range } from './samples.js';

export const jobCases: Cases = {
  async 'readJobs gives those that exist in the order asked, with outputs on request'({ store }) {
    const done = jobOf(7, { state: 'succeeded', record: 'r', output: 'o' });
    await applyAll(store, [creation('f', { insert: [jobOf(0), done] }), creation('g', { insert: [jobOf(3)] })]);
    same(await store.readJobs('f', [7, 3, 0], { outputs: true }), [done, jobOf(0, { output: null })]);
    same(await store.readJobs('f', [7], { outputs: false }), [{ ...done, output: undefined }]);
    same(await store.readJobs('missing', [0], { outputs: true }), []);
  },

  async 'an update keeps an output or log that it leaves out, and null erases one'({ store }) {
    await apply(store, creation('f', { insert: jobsOf(2) }));
    const steps: [Pick<JobChange, 'output' | 'log'>, output: string | null, log: string | null][] = [
      [{ output: 'o', log: 'l' }, 'o', 'l'],
      [{}, 'o', 'l'],
      [{ output: undefined, log: undefined }, 'o', 'l'],
      [{ output: null }, null, 'l'],
      [{ output: '', log: null }, '', null],
    ];
    for (const [step, [fields, output, log]] of steps.entries()) {
      const update = { index: 0, state: 'running', record: `r${step}` } as const;
      await apply(store, change('f', { update: [{ ...update, ...fields }] }));
      same(await store.readJobs('f', [0, 1], { outputs: true }), [
        jobOf(0, { ...update, output }),
        jobOf(1, { output: null }),
      ]);
      same(await store.readLogs('f', [1, 0, 9]), [null, log, null]);
    }
  },

  async 'one write discards, inserts and updates'({ store }) {
    await apply(store, creation('f', { insert: jobsOf(3) }));
    await apply(store, change('f', { update: [{ index: 1, state: 'failed', record: 'r', log: 'l' }] }));
    const update = { index: 2, state: 'skipped', record: 'r' } as const;
    await apply(store, change('f', { discard: [1], insert: [jobOf(1_000_000)], update: [update] }));
    const left = [jobOf(0), jobOf(2, update), jobOf(1_000_000)];
    same(await store.readJobs('f', [0, 1, 2, 1_000_000], { outputs: false }), left);
    same(await store.readLogs('f', [1]), [null]);
    same(
      await scanAll(store, { flow: 'f' }),
      left.map((job) => ({ flow: 'f', job })),
    );
    same(await scanAll(store, { flow: 'f', name: 'job-1' }), []);
  },

  async 'opaque fields and names are kept exactly'({ store }) {
    const insert = AWKWARD.map((text, index) =>
      jobOf(index, { name: `n${text}`, class: `c${text}`, queue: `q${text}`, spec: text, input: text, record: text }),
    );
    const indexes = range(insert.length);
    await apply(store, creation('f', { insert }));
    same(await store.readJobs('f', indexes, { outputs: false }), insert);
    for (const job of insert) {
      same(await scanAll(store, { flow: 'f', name: job.name }), [{ flow: 'f', job }]);
      same(await scanAll(store, { class: job.class, queue: job.queue }), [{ flow: 'f', job }]);
    }

    const texts = AWKWARD.toReversed();
    const update = texts.map((text, index) => ({ index, state: 'failed', record: text, output: text }) as const);
    await apply(store, change('f', { update: update.map((job) => ({ ...job, log: job.output })) }));
    same(
      await store.readJobs('f', indexes, { outputs: true }),
      insert.map((job, index) => ({ ...job, ...update[index] })),
    );
    same(await store.readLogs('f', indexes), texts);
  },

  async 'values of 8 MiB are kept exactly'({ store }) {
    const big = 'a"é\\😀'.padEnd(12, 'x').repeat(2 ** 19);
    await apply(store, creation('f', { insert: [jobOf(0, { input: big })], open: [leaseOf('l', { body: big })] }));
    const update = [{ index: 0, state: 'succeeded', record: 'r', output: big }] satisfies JobChange[];
    await apply(store, change('f', { update, head: headOf({ epoch: 'e2', output: big }) }));
    const [job] = await store.readJobs('f', [0], { outputs: true });
    const [flow] = await store.readFlows(['f']);
    const [lease] = await store.leasesOf(['f']);
    assert.deepEqual(
      [job?.input, job?.output, flow?.output, lease?.body].map((text) => text === big),
      [true, true, true, true],
    );
  },

  async 'scanJobs goes from the newest flow by index, filters, and leaves out hidden nodes'({ store }) {
    const insert = [
      jobOf(0, { state: 'failed', output: 'o' }),
      jobOf(1, { class: '' }),
      jobOf(2, { class: 'Other', queue: 'mail' }),
      jobOf(10, { state: 'running', queue: 'mail' }),
    ];
    const tally = { 'total:q': 1, 'total:mail': 2, 'failed:q': 1, 'running:mail': 1 };
    await applyAll(store, [creationAt('b', 2, { insert, tally }), creationAt('a', 1, { insert, tally })]);
    await applyAll(store, [creationAt('c', 0, { insert, tally }), creationAt('empty', 3)]);
    const update = [{ index: 10, state: 'failed', record: 'r' }] satisfies JobChange[];
    await apply(store, change('a', { update, tally: { 'running:mail': -1, 'failed:mail': 1 } }));

    const expectations: [JobFilter, string][] = [
      [{}, 'b0 b2 b10 a0 a2 a10 c0 c2 c10'],
      [{ flow: 'a' }, 'a0 a2 a10'],
      [{ flow: 'missing' }, ''],
      [{ flow: 'a', name: 'job-2' }, 'a2'],
      [{ flow: 'a', name: 'job-1' }, ''],
      [{ flow: 'a', name: 'job-2', states: ['failed'] }, ''],
      [{ states: ['failed'] }, 'b0 a0 a10 c0'],
      [{ states: ['pending', 'running'] }, 'b2 b10 a2 c2 c10'],
      [{ class: 'Other' }, 'b2 a2 c2'],
      [{ queue: 'mail', states: ['failed'], class: 'Task' }, 'a10'],
      [{ flow: 'c', queue: 'mail' }, 'c2 c10'],
    ];
    for (const [filter, expected] of expectations) {
      for (const limit of [1, 2, 100]) {
        const found = await scanAll(store, filter, limit);
        assert.equal(found.map(({ flow, job }) => `${flow}${job.index}`).join(' '), expected);
        assert(found.every(({ job }) => job.output === undefined));
      }
    }
  },

  async 'a write of 50,000 jobs is applied, or refused, whole'({ store }) {
    const size = 50_000;
    const counters = Object.fromEntries(range(size).map((index) => [`c${index}`, index]));
    await apply(store, creation('f', { insert: jobsOf(size), counters, tally: { 'total:q': size } }));
    const ends = [0, size - 1, size];
    same(await store.readJobs('f', ends, { outputs: false }), [jobOf(0), jobOf(size - 1)]);

    const failed = [5, 30_000, size - 1];
    const update = range(size).map((index): JobChange => ({
      index,
      state: failed.includes(index) ? 'failed' : 'succeeded',
      record: 'r',
    }));
    const tally = { 'failed:q': failed.length, 'succeeded:q': size - failed.length };
    same(await store.write([{ flow: 'f', epoch: 'old', update, tally }]), [{ is: 'stale' }]);
    same(await store.readJobs('f', ends, { outputs: false }), [jobOf(0), jobOf(size - 1)]);

    await apply(store, change('f', { update, tally }));
    const indexesOf = async (filter: JobFilter, limit: number): Promise<number[]> =>
      (await scanAll(store, filter, limit)).map(({ job }) => job.index);
    assert.deepEqual(await indexesOf({ states: ['failed'] }, 2), failed);
    assert.deepEqual(await indexesOf({ states: ['failed', 'succeeded'] }, 2000), range(size));
    assert.equal((await store.readJobs('f', range(2000), { outputs: true })).length, 2000);

    await apply(store, change('f', { remove: true }));
    same([await store.readJobs('f', ends, { outputs: false }), await store.tally()], [[], {}]);
  },
};
