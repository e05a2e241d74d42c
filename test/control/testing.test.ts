import { Job, type JobData, Workflow } from 'gush';
import { graphOf, inspectJob, runJob, runWorkflow } from 'gush/testing';
import { expect, test } from 'vitest';
import { onEachBackend } from '../support/backends.ts';

class Fetch extends Job<{ url: string }> {
  perform() {
    if (this.attempt < 3) throw new Error('flaky');
    return { pages: [this.params.url], at: new Date(0) };
  }
}
class Count extends Job<{ factor: number }, string> {
  perform() {
    this.log('counting');
    this.progress(1);
    return [this.outputOf(Fetch).pages.length * this.params.factor, this.item ?? null, this.use('unit')];
  }
}
class Broken extends Job {
  perform() {
    throw new TypeError('broken');
  }
}
class Poll extends Job {
  perform() {
    return this.snooze('1m');
  }
}
class Publish extends Workflow {
  configure(wait: string, backoff: string) {
    const book = this.run(Fetch, { params: { url: 'a' }, retries: 2, backoff });
    const count = this.run(Count, { after: book, params: { factor: 2 }, wait, isolate: wait === '1d' });
    this.run(Broken, { after: this.run(Broken, { after: count, optional: true }) });
    return count;
  }
}
class Release extends Workflow {
  configure(timeout?: string) {
    return this.gate('ship', timeout ? { timeout } : {});
  }
}

test('runJob gives the output as a flow would store it, or throws', async () => {
  expect(await runJob(Fetch, { params: { url: 'a' }, attempt: 3 })).toEqual({
    pages: ['a'],
    at: '1970-01-01T00:00:00.000Z',
  });
  await expect(runJob(Broken)).rejects.toThrow(TypeError);
  await expect(runJob(Poll)).rejects.toThrow('Poll snoozed');
});

test('a job gets its item, parents and resources', async () => {
  const setup = { params: { factor: 3 }, item: 'x', resources: { unit: 'pages' } };
  expect(await runJob(Count, { ...setup, parents: { Fetch: { pages: [1, 2] } } })).toEqual([6, 'x', 'pages']);
  const run = await inspectJob(Count, { ...setup, parents: [{ class: Fetch, error: new Error('down') }] });
  expect(run).toMatchObject({ outcome: 'failed', error: { name: 'OutputError' }, logs: ['counting'], progress: 1 });
  expect(await inspectJob(Poll)).toMatchObject({ outcome: 'snoozed', delay: 60_000 });
});

test('graphOf runs nothing', async () => {
  expect((await graphOf(Publish, { args: ['1d', '1h'] })).levels()).toEqual([
    ['Fetch'],
    ['Count'],
    ['Broken'],
    ['Broken-2'],
  ]);
});

onEachBackend(
  (backend) => {
    test('a workflow with retries and a one-day wait ends as it does on a server', async () => {
      const run = await runWorkflow(Publish, { args: ['1d', '1h'], resources: { unit: 'pages' } });
      expect(run.skipped / 3_600_000).toBeCloseTo(26, 1);
      const gush = backend.gush().resource('unit', () => 'pages');
      await gush.worker();
      const real = await (await gush.start(Publish, { args: ['5ms', '5ms'] })).wait();
      const facts = (jobs: JobData[]) =>
        jobs.map(({ name, state, output, attempts }) => [name, state, output, attempts]);
      expect(facts(run.jobs)).toEqual(facts(await real.jobs()));
      expect(run).toMatchObject({ status: 'finished', output: [2, null, 'pages'], counts: real.counts });
    });
  },
  ['redis'],
);

test('stubs stand in by class or name, and a misspelt one is refused', async () => {
  const args: [string, string] = ['1d', '1h'];
  const run = await runWorkflow(Publish, {
    args,
    stubs: { Fetch: null, Count: (job: Job) => job.name, Broken: 1, 'Broken-2': 2 },
  });
  expect(run.jobs.map((job) => job.output)).toEqual([null, 'Count', 1, 2]);
  expect(run.job('Fetch').attempts).toBe(1);
  await expect(runWorkflow(Publish, { args, stubs: { Fetc: 1 } })).rejects.toThrow('Did you mean "Fetch"?');
});

test('a gate follows its decision, times out, or leaves the flow running', async () => {
  const args: [string | undefined] = [''];
  expect(await runWorkflow(Release, { args, gates: { ship: { approve: true, data: 7 } } })).toMatchObject({
    output: 7,
  });
  expect(await runWorkflow(Release, { args: ['7d'] })).toMatchObject({
    status: 'failed',
    error: { name: 'TimeoutError' },
  });
  expect(await runWorkflow(Release, { args })).toMatchObject({ status: 'running', counts: { waiting: 1 } });
});
