import { GushError, type Ref, Workflow } from 'gush';
import { expect, test } from 'vitest';
import { memoryGush } from '../support/backends.ts';
import { Boom, byName, finish, job, Ok, workflow } from './helpers.ts';

const BAD: [string, (w: Workflow) => unknown, RegExp][] = [
  [
    'a cycle',
    (w) => ['c', 'a', 'b'].forEach((after, at) => w.run(Ok, { name: 'abc'[at]!, after })),
    /cycle: a → b → c → a/,
  ],
  ['a job after itself', (w) => w.run(Ok, { after: 'Ok' }), /cycle: Ok → Ok/],
  ['a cycle through a block', (w) => w.sequential(() => [w.run(Ok, { after: Boom }), w.run(Boom)]), /Ok → Boom → Ok/],
  ['an unknown job', (w) => [w.run(Boom), w.run(Ok, { after: 'Bom' })], /Ok runs after "Bom".*Did you mean.*Boom/],
  ['a class with no job', (w) => w.run(Ok, { before: Boom }), /Ok runs before Boom.*no job of that class/],
  ['an unknown option', (w) => w.run(Ok, { retires: 1 } as any), /retires.*Did you mean.*retries/],
  ['an unknown gate option', (w) => w.gate('go', { timout: '1s' } as any), /timout.*Did you mean.*timeout/],
  ['an unknown when', (w) => w.run(Ok, { after: w.run(Ok), when: 'alway' as any }), /when of Ok-2.*always/],
  ['a duplicate name', (w) => [w.run(Ok), w.run(Boom, { name: 'Ok' })], /Two jobs.*"Ok"/],
  ['a slash in a name', (w) => w.run(Ok, { name: 'a/b' }), /"a\/b" holds a "\/"/],
  ['a bare number as a duration', (w) => w.run(Ok, { wait: 5 as any }), /wait of Ok/],
  ['a when on a root', (w) => w.run(Ok, { when: 'failed' }), /Ok has a when, but no parent/],
  ['a when on a root block', (w) => w.concurrent(() => w.run(Ok), { when: 'always' }), /Ok has a when/],
  ['a map over a text', (w) => w.map(Ok, { over: 'abc' as any }), /over of Ok.*an array/],
  ['a map over nothing', (w) => w.map(Ok, {} as any), /over of Ok.*an array/],
  ['a map over two jobs', (w) => [w.run(Ok), w.run(Ok), w.map(Boom, { over: Ok })], /Boom maps over Ok.*2 such/],
  ['a bad tolerance', (w) => w.map(Ok, { over: [], tolerate: '200%' }), /tolerate of Ok/],
  ['onTimeout alone', (w) => w.gate('go', { onTimeout: 'approve' }), /go has onTimeout but no timeout/],
  ['a task that is no method', (w) => w.task(() => 1), /one of its methods/],
  ['an async block', (w) => w.sequential(async () => {}), /is async/],
  ['something that is no class', (w) => w.run({} as any), /a Job or Workflow class/],
  ['a value that JSON would damage', (w) => w.run(Ok, { params: { value: new Map() } }), /params\.value/],
  ['a graph over maxJobs', (w) => Array.from({ length: 6 }, () => w.run(Ok)), /past maxJobs \(5\)/],
];

test.for(BAD)('%s is refused, and nothing is stored', async ([, configure, message]) => {
  const gush = memoryGush({ maxJobs: 5 });
  const error = await gush.create(workflow(configure)).catch((thrown) => thrown);
  expect(error).toBeInstanceOf(GushError);
  expect(error.message).toMatch(message);
  expect(await gush.count()).toBe(0);
});

test('an unknown workflow is refused with the nearest', async () => {
  const gush = memoryGush().register(workflow(() => {}, { storedAs: 'Publish' }));
  await expect(gush.create('Publsh')).rejects.toThrow(/Unknown workflow "Publsh".*Publish/);
});

test('a reference from another flow is refused wherever it stands', async () => {
  const gush = memoryGush();
  let foreign!: Ref;
  await gush.create(workflow((w) => (foreign = w.run(Ok))));
  for (const options of [{ after: foreign }, { before: [foreign] }, { params: { value: foreign } }]) {
    await expect(gush.create(workflow((w) => w.run(Ok, options)))).rejects.toThrow('Ok uses a reference from another');
  }
  await expect(gush.create(workflow(() => foreign))).rejects.toThrow('a reference from another flow');
});

test('growth past maxJobs fails the job that grows', async () => {
  const made = workflow((w) => w.map(Ok, { name: 'wide', over: [1, 2, 3, 4], after: w.run(Ok) }));
  const flow = await finish(made, memoryGush({ maxJobs: 5 }));
  expect(flow.error).toMatchObject({ job: 'wide', message: expect.stringMatching(/wide.*maxJobs/) });
  expect(flow.counts).toEqual({ total: 2, succeeded: 1, failed: 1 });
});

test('jobs are named by class, and placed by reference, class or name, declared earlier or later', async () => {
  const Last = job('Last', () => null);
  const flow = await memoryGush().create(
    workflow((w) => {
      w.run(Last, { after: Ok });
      const first = w.run(Ok);
      w.run(Ok, { after: ['Ok-3', first] });
      w.run(Ok);
      w.run(Boom, { before: ['Ok-3', Last] });
    }),
  );
  expect(await byName(flow, 'parents')).toEqual({
    Last: ['Ok', 'Ok-2', 'Ok-3', 'Boom'],
    Ok: [],
    'Ok-2': ['Ok-3', 'Ok'],
    'Ok-3': ['Boom'],
    Boom: [],
  });
});

test("a workflow's output is what it returns, else its last job's, else an object by name", async () => {
  const outputs = [
    (w: Workflow) => [w.run(Ok, { params: { value: [7] }, before: w.run(Ok) })][0]!.pick(0 as never),
    (w: Workflow) => void w.run(Ok, { after: w.run(Ok), name: 'last' }),
    (w: Workflow) => void w.concurrent(() => [w.run(Ok), w.run(Ok)]),
    () => {},
  ].map(async (configure) => (await finish(workflow(configure))).result());
  expect(await Promise.all(outputs)).toEqual([7, 'last', { Ok: 'Ok', 'Ok-2': 'Ok-2' }, null]);
});

test('references are piped through a gate, a sub-workflow and a task', async () => {
  const Child = workflow((w, order) => w.run(Ok, { params: { value: { order } } }));
  class Piping extends Workflow {
    configure() {
      const first = this.run(Ok, { params: { value: { lines: [{ sku: 'a' }] } } }) as Ref<any>;
      const gate = this.gate<{ by: string }>('go');
      const child = this.run(Child, { args: [[first.pick('lines').pick(0).pick('sku'), gate.pick('by')]] });
      return this.task((this as any).wrap, { args: [child, first.pick('absent', { optional: true })] });
    }
    wrap(value: unknown, absent: unknown) {
      return { value, absent, name: this.job.name, globals: this.globals };
    }
  }
  const gush = memoryGush();
  const flow = await gush.start(Piping, { globals: { tenant: 1 } });
  await gush.worker();
  await flow.approve('go', { data: { by: 'ops' } });
  expect(await flow.result()).toEqual({ value: { order: ['a', 'ops'] }, name: 'wrap', globals: { tenant: 1 } });
  expect((await flow.job('wrap')).parents).toEqual([Child.storedAs, 'Ok']);
});

test('an optional argument may be left out or undefined', async () => {
  class Optional extends Workflow {
    configure(first: string, second?: string) {
      return this.task((this as any).join, { args: [first, second] } as any);
    }
    join(first: string, second = 'default') {
      return `${first} ${second}`;
    }
  }
  const made = workflow((w) => [w.run(Optional, { args: ['a'] }), w.run(Optional, { args: ['b', undefined] })]);
  const gush = memoryGush();
  expect((await finish(made, gush)).output).toEqual({ Optional: 'a default', 'Optional-2': 'b default' });
  expect(await (await gush.start(Optional, { args: ['c', undefined] })).result()).toBe('c default');
});

test("a job's own field called label is left alone", async () => {
  class Labelled extends Ok {
    label: any = 'mine';
  }
  expect((await finish(workflow((w) => w.run(Labelled)))).status).toBe('finished');
});
