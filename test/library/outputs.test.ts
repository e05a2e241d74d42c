import { describe, expect, test } from 'vitest';
import { memoryGush } from '../support/backends.ts';
import { Boom, Echo, jobOf, Noop, ran, ranJob, workflowOf } from './helpers.ts';

const One = jobOf('One', () => ({ n: 1, list: ['a', 'b'] }));
const Two = jobOf('Two', (job) => job.output(2));

describe('a job sees', () => {
  test('its own facts', async () => {
    const Facts = jobOf('Facts', ({ name, workflowId, attempt, params }) => ({ name, workflowId, attempt, params }));
    const job = await ranJob(memoryGush(), Facts, { name: 'mine', params: { a: 1 } });
    expect(job.output).toEqual({ name: 'mine', workflowId: job.flowId, attempt: 1, params: { a: 1 } });
  });

  test('a payload for each direct parent, in the order declared', async () => {
    const Join = jobOf('Join', (job) => job.payloads);
    const Diamond = workflowOf((flow) => {
      const one = flow.run(One, { after: flow.run(Noop) });
      const [two, boom] = [flow.run(Two, { name: 'second' }), flow.run(Boom, { optional: true })];
      return flow.run(Join, { after: [two, one, boom], when: 'always' });
    });
    expect((await ran(memoryGush(), Diamond)).output).toEqual([
      { id: 'second', class: 'Two', output: 2, state: 'succeeded', error: null },
      { id: 'One', class: 'One', output: { n: 1, list: ['a', 'b'] }, state: 'succeeded', error: null },
      { id: 'Boom', class: 'Boom', output: null, state: 'failed', error: expect.objectContaining({ message: 'boom' }) },
    ]);
  });

  test('outputs in place of references, at any depth of its params', async () => {
    const Piped = workflowOf((flow) => {
      const one = flow.run(One);
      return flow.run(Echo, {
        params: { all: flow.run(Two), deep: [{ n: one.pick('n') }], b: one.pick('list').pick(1) },
      });
    });
    const flow = await ran(memoryGush(), Piped);
    expect(flow.output).toEqual({ all: 2, deep: [{ n: 1 }], b: 'b' });
    expect((await flow.job('Echo')).parents).toEqual(['Two', 'One']);
  });

  test('its own copy of globals and outputs', async () => {
    const Meddle = jobOf('Meddle', (job) => [job.params.tags.push('x'), job.outputOf(One).list.push('x')]);
    const Twice = workflowOf((flow) => {
      const one = flow.run(One);
      return flow.run(Meddle, { after: [one, flow.run(Meddle, { after: one })] });
    });
    expect((await ran(memoryGush(), Twice, { globals: { tags: [] } })).output).toEqual([1, 3]);
  });
});

describe('asking for a parent', () => {
  async function ask(question: Parameters<typeof jobOf>[1]) {
    const Asking = workflowOf((flow) => {
      flow.run(One, { after: flow.run(Noop) });
      flow.run(Two);
      flow.run(Two);
      flow.run(Boom);
      flow.map(Echo, { over: ['x', 'y'], params: { p: 1 } });
      flow.run(jobOf('Ask', question), { after: [One, Two, Boom, Echo], when: 'always' });
    });
    return (await ran(memoryGush(), Asking)).job('Ask');
  }

  test('by class or name', async () => {
    const { output } = await ask((job) => ({
      byClass: job.outputOf(One).n,
      byName: job.outputOf('Two-2'),
      all: job.outputsOf(Two),
      mapped: job.outputsOf(Echo),
      results: job.resultsOf(Echo).map(({ item, state }) => [item, state]),
      tried: [job.tryOutputOf(Boom) === undefined, job.tryOutputOf(Noop) === undefined, job.tryOutputOf('Two')],
    }));
    expect(output).toEqual({
      byClass: 1,
      byName: 2,
      all: [2, 2],
      mapped: [{ p: 1 }, { p: 1 }],
      results: [
        ['x', 'succeeded'],
        ['y', 'succeeded'],
      ],
      tried: [true, true, 2],
    });
  });

  test.each([
    ['is no parent', Noop, 'Noop is not a parent of Ask'],
    ['is misspelt', 'Onee', 'Did you mean "One"'],
    ['is ambiguous', Two, '(Two, Two-2), so outputOf is ambiguous'],
    ['is mapped', Echo, 'Use outputsOf'],
    ['failed', Boom, 'Boom did not succeed'],
  ])('that %s throws', async (_, parent, message) => {
    const { error } = await ask((job) => job.outputOf(parent as string));
    expect(error).toMatchObject({ name: 'OutputError', message: expect.stringContaining(message) });
  });
});

describe('the output', () => {
  test.each([0, '', false, null])('of a job may be %j', async (value) => {
    expect(
      (
        await ranJob(
          memoryGush(),
          jobOf('Falsy', () => value),
        )
      ).output,
    ).toBe(value);
  });

  test('of a job cannot be both returned and set', async () => {
    const job = await ranJob(
      memoryGush(),
      jobOf('Both', (it) => [it.output(1)]),
      { retries: 2 },
    );
    expect(job).toMatchObject({ state: 'failed', attempts: 1, error: { message: expect.stringContaining('both') } });
  });

  test('of a flow is what configure returns, else its last job, else its last jobs by name', async () => {
    const gush = memoryGush();
    const outputOf = async (configure: Parameters<typeof workflowOf>[0]) =>
      (await ran(gush, workflowOf(configure))).output;
    expect(await outputOf((flow) => [flow.run(One).pick('n'), flow.run(Two, { after: One })][0])).toBe(1);
    expect(await outputOf((flow) => void flow.run(Two, { after: flow.run(One) }))).toBe(2);
    expect(await outputOf((flow) => [flow.run(Two), flow.run(Noop)])).toEqual({ Two: 2, Noop: null });
  });
});
