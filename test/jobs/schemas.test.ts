import { Workflow } from 'gush';
import * as v from 'valibot';
import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { Echo, ran, refused, Simple, workflowOf } from '../library/helpers.ts';
import { memoryGush } from '../support/backends.ts';

describe.each([
  {
    library: 'zod',
    args: z.tuple([z.coerce.number().int()]),
    params: z.object({ to: z.email().refine(async (to) => to !== 'taken@example.com'), copies: z.number().default(1) }),
  },
  {
    library: 'valibot',
    args: v.tuple([v.pipe(v.string(), v.transform(Number), v.integer())]),
    params: v.objectAsync({
      to: v.pipeAsync(
        v.string(),
        v.email(),
        v.checkAsync(async (to) => to !== 'taken@example.com'),
      ),
      copies: v.optional(v.number(), 1),
    }),
  },
])('$library', ({ args, params }) => {
  class Checked extends Simple {
    static args = args;
  }
  class Mail extends Echo {
    static params = params;
  }
  const to = 'a@example.com';

  test('static args checks and converts arguments at creation', async () => {
    const gush = memoryGush();
    await refused(gush.create(Checked, { args: ['x'] }), 'ValidationError', 'Invalid args for Checked. args[0]: ');
    expect(await gush.count()).toBe(0);
    expect((await ran(gush, Checked, { args: ['7'] })).toJSON()).toMatchObject({ args: [7], output: { value: 7 } });
  });

  test("static args checks a sub-workflow's arguments", async () => {
    const flow = await ran(
      memoryGush(),
      workflowOf((it) => it.map(Checked, { over: ['7', 'x'] })),
    );
    expect(flow.error).toMatchObject({ name: 'ValidationError', job: 'Checked/1' });
    expect((await flow.job('Checked/0')).output).toEqual({ value: 7 });
  });

  test("static params checks a job's own params, fills defaults, and leaves globals alone", async () => {
    const gush = memoryGush();
    const Send = workflowOf((flow) => flow.run(Mail));
    await refused(gush.start(Send), 'ValidationError', 'Invalid params for Mail. params.to: ');
    await refused(gush.enqueue(Mail, { params: { to: 'taken@example.com' } }), 'ValidationError', 'params.to');
    expect(await gush.count()).toBe(0);
    const flow = await ran(gush, Send, { params: { Mail: { to } }, globals: { user: 1 } });
    expect(flow.output).toEqual({ user: 1, to, copies: 1 });
  });

  test('params that hold a reference are checked when the job runs, with no retry', async () => {
    const Piped = workflowOf((flow, value) =>
      flow.run(Mail, { params: { to: flow.run(Echo, { params: { value } }).pick('value') }, retries: 3 }),
    );
    expect((await ran(memoryGush(), Piped, { args: [to] })).output).toEqual({ to, copies: 1 });
    expect(await (await ran(memoryGush(), Piped, { args: [5] })).job('Mail')).toMatchObject({
      attempts: 1,
      error: { name: 'ValidationError' },
    });
  });
});

test('without a schema, too few arguments for a workflow that is asked for by name are refused', async () => {
  class Pair extends Workflow {
    configure(_first: string, _second: string, _third = 'optional') {}
  }
  const gush = memoryGush().register(Pair);
  await refused(gush.create('Pair', { args: ['a'] }), 'ValidationError', 'needs 2 arguments, but got 1');
  expect((await gush.create('Pair', { args: ['a', 'b'] })).args).toEqual(['a', 'b']);
});

test('code may leave out an argument that is marked optional', async () => {
  class Greet extends Workflow {
    configure(_name: string, _title?: string) {}
  }
  const gush = memoryGush().schedule('daily', Greet, { cron: '@daily', args: ['b'] });
  expect((await gush.create(Greet, { args: ['a'] })).args).toEqual(['a']);
  expect((await gush.triggerSchedule('daily')).args).toEqual(['b']);
});

test('what is no schema is refused', async () => {
  class Wrong extends Echo {
    static params = { to: String };
  }
  await refused(memoryGush().enqueue(Wrong), 'ValidationError', 'must be a Standard Schema');
});
