import { paramsMatch, type Ref } from 'gush';
import { expect, test } from 'vitest';
import { memoryGush, onEachBackend } from '../support/backends.ts';
import { Boom, byName, finish, Ok, Skip, workflow } from './helpers.ts';

const give = (value: unknown) => ({ params: { value } });

test.for<[string, unknown, (ref: Ref) => Ref, string]>([
  ['a field', { title: 'Emma' }, (ref) => ref.pick('titel'), 'no output.titel to pick.* Did you mean "title"'],
  ['an index', { pages: [1] }, (ref) => ref.pick('pages').pick(1), 'no output.pages\\[1\\] to pick'],
  ['a field of null', null, (ref) => ref.pick('title'), 'no output.title to pick'],
  ['an inherited member', {}, (ref) => ref.pick('toString'), 'no output.toString to pick'],
  ['a field past an optional one', { a: {} }, (ref) => ref.pick('a', { optional: true }).pick('b'), 'no output.a.b '],
])('picking %s that is missing fails the job at once, and a flow that returns it', async ([, value, pick, message]) => {
  const error = { name: 'OutputError', message: expect.stringMatching(`^Ok has ${message}`) };
  const piping = await finish(workflow((w) => w.run(Ok, { ...give(pick(w.run(Ok, give(value)))), retries: 3 })));
  expect(await piping.job('Ok-2')).toMatchObject({ state: 'failed', attempts: 1, error, params: { value: null } });
  expect((await finish(workflow((w) => pick(w.run(Ok, give(value)))))).error).toMatchObject(error);
});

test('an optional field may be missing, and a job that did not succeed gives null for any', async () => {
  const flow = await finish(
    workflow((w) => {
      const block: Ref = w.concurrent(() => [w.run(Ok, give({ n: 1 })), w.run(Skip)]);
      const value = {
        missing: block.pick('Ok').pick('a', { optional: true }).pick('b'),
        present: block.pick('Ok').pick('n', { optional: true }),
        skipped: block.pick('Skip').pick('n'),
        failed: w.run(Boom, { optional: true }).pick('n'),
      };
      return w.run(Ok, { ...give(value), when: 'always' });
    }),
  );
  expect(await flow.result()).toEqual({ present: 1, skipped: null, failed: null });
});

test('workerOptions() may read its own params, but not those that are still to be piped', async () => {
  const reading = (field: string) => {
    class Keyed extends Ok {
      workerOptions() {
        return { limit: { key: `account:${(this.params.value as any)[field]}`, concurrency: 1 } };
      }
    }
    return workflow((w) => w.run(Keyed, give({ own: 1, piped: w.run(Ok) })));
  };
  await expect(memoryGush().create(reading('piped'))).rejects.toThrow('reads params.value.piped, which is piped');
  expect((await finish(reading('own'))).output).toEqual({ own: 1, piped: 'Ok' });
});

onEachBackend((backend) => {
  test('jobs are reported with their piped values, once those exist', async () => {
    const gush = backend.gush();
    const Child = workflow((w, n) => w.run(Ok, give(n)));
    const made = workflow((w) => {
      const wide = w.concurrent(() => Array.from({ length: 20 }, (_, n) => w.run(Ok, { name: `p${n}`, ...give(n) })));
      for (let n = 0; n < 20; n++) w.run(Ok, { name: `c${n}`, ...give((wide as Ref).pick(`p${n}`)) });
      w.run(Child, { name: 'child', args: [w.run(Ok, give(7))] });
    });
    const flow = await gush.create(made);
    expect((await flow.job('c3')).params).toEqual({ value: null });
    await gush.run(flow);
    expect((await flow.job('c3')).params).toEqual({ value: 3 });
    expect((await flow.job('child')).args).toEqual([7]);
    expect(await byName(flow, 'params')).toMatchObject({ c3: { value: 3 }, c19: { value: 19 } });
    expect((await gush.findJobs({})).find(({ name }) => name === 'c4')!.params).toEqual({ value: 4 });
  });
});

test('an admission rule does not judge a piped param by the null in its place', async () => {
  const made = workflow((w) => w.run(Ok, give({ own: 1, piped: w.run(Skip) })));
  const admitting = (conditions: object) => {
    const gush = memoryGush();
    gush.admit(Ok, paramsMatch({ value: conditions }));
    return gush.create(made);
  };
  await expect(admitting({ piped: 'pro' })).rejects.toThrow('An admission rule of Ok reads params.value.piped');
  expect((await admitting({ own: 1 })).counts.total).toBe(2);
});
