import { Job } from 'gush';
import { expect, test } from 'vitest';
import { importFromRuby } from '../../dist/ruby/import.js';
import { onEachBackend } from '../support/backends.ts';
import { DUMP, EXPECTED, gemRedis, idOf } from './gem.ts';

const gem = gemRedis();
const iso = (seconds: number | null) => (seconds === null ? null : new Date(seconds * 1000).toISOString());
const scores = (index: string) =>
  new Map<string, number>(DUMP.find(({ key }) => key === `gush.idx.workflows.${index}`)!.value);

function storedJob(flowId: string, name: string) {
  const [klass, id] = name.split('|');
  return JSON.parse(DUMP.find(({ key }) => key === `gush.jobs.${flowId}.${klass}`)!.value[id!]);
}

function stateOf(flow: any, job: any) {
  if (job.finished) return job.failed ? 'failed' : 'succeeded';
  if (job.enqueued) return job.wait ? 'waiting' : 'enqueued';
  return flow.failed ? 'blocked' : 'pending';
}

/** The users of NotifyUsersWorkflow were declared in the order of its argument. */
const ECHOES: Record<number, string> = { 11: 'Echo', 22: 'Echo-2', 33: 'Echo-3', 44: 'Echo-4' };
const nameOf = (job: any): string => ECHOES[job.params.user_id] ?? job.class;

onEachBackend((backend) => {
  async function imported() {
    await gem.load(DUMP);
    const gush = backend.gush();
    expect(await importFromRuby(gush, gem.url)).toEqual({
      dryRun: false,
      total: 11,
      imported: 11,
      existing: 0,
      failed: [],
      notes: [],
    });
    return gush;
  }

  test('every flow arrives as the gem reports it', async () => {
    const gush = await imported();
    expect((await gush.list({ order: 'asc' })).map(({ id }) => id)).toEqual([...scores('created_at').keys()]);
    for (const expected of EXPECTED) {
      const flow = await gush.find(expected.id);
      const hasKwargs = Object.keys(expected.kwargs).length > 0;
      expect(flow.toJSON()).toMatchObject({
        name: expected.class,
        status: expected.status === 'running' ? 'stopped' : expected.status,
        createdAt: iso(scores('created_at').get(expected.id)!),
        startedAt: iso(expected.started_at),
        // The gem gives a failed flow no end; here it is that of its last job.
        finishedAt: iso(expected.failed ? expected.started_at : expected.finished_at),
        expiresAt: iso(scores('expires_at').get(expected.id) ?? null),
        counts: { total: expected.jobs.length },
      });
      expect(flow.args).toEqual(hasKwargs ? [...expected.arguments, expected.kwargs] : expected.arguments);
      expect(flow.globals).toEqual(expected.globals);
      for (const job of expected.jobs) {
        const found = await flow.job(nameOf(job));
        const stored = storedJob(expected.id, job.name);
        expect(found).toMatchObject({
          class: job.class,
          state: stateOf(expected, job),
          queue: job.queue ?? 'gush',
          parents: job.incoming_resolved.map((name: string) =>
            nameOf(expected.jobs.find((other: any) => other.name === name)),
          ),
          enqueuedAt: iso(stored.enqueued_at),
          startedAt: iso(stored.started_at),
        });
        if (found.state !== 'blocked') expect(found.finishedAt).toBe(iso(stored.finished_at));
        // As text, so that the order of keys counts.
        expect(JSON.stringify([found.params, found.output])).toBe(JSON.stringify([job.params, job.output]));
      }
    }
    expect((await gush.find(idOf('Books::PublishWorkflow'))).output).toBe('published Solaris');
    expect((await gush.find(idOf('FailingWorkflow'))).error).toMatchObject({ name: 'RubyJobError', job: 'Explode' });
  });

  test('unfinished flows run to their end, and nothing that succeeded runs again', async () => {
    const gush = await imported();
    const ran: string[] = [];
    for (const name of [
      'Prepare',
      'FetchLeft',
      'FetchRight',
      'Merge',
      'Notify',
      'Cleanup',
      'Explode',
      'Slow',
      'Echo',
    ]) {
      gush.register(
        class extends Job {
          static storedAs = name;
          perform() {
            ran.push(this.name);
            return this.payloads.map(({ id, output }) => [id, output]);
          }
        },
      );
    }
    await gush.worker({ concurrency: 1 });
    const finish = async (id: string, go: (flow: any) => Promise<unknown>) => {
      const flow = await gush.find(id);
      await go(flow);
      return { output: await flow.result(), ran: ran.splice(0) };
    };

    expect(await finish(idOf('HalfRunWorkflow'), (flow) => flow.start())).toEqual({
      output: [['FetchLeft', [['Prepare', 3]]]],
      ran: ['FetchLeft', 'Notify'],
    });
    const notified = [
      ['Explode', [['Prepare', 3]]],
      ['FetchLeft', { side: 'left', n: 6 }],
    ];
    expect(await finish(idOf('FailingWorkflow'), (flow) => flow.retry())).toEqual({
      output: [['Notify', notified]],
      ran: ['Explode', 'Notify', 'Cleanup'],
    });
    expect((await finish(idOf('DiamondWorkflow'), (flow) => flow.start())).ran).toHaveLength(4);
    expect((await finish(idOf('LinearWorkflow'), (flow) => flow.start())).ran).toEqual(['Slow', 'Notify', 'Cleanup']);
    expect(await finish(idOf('NotifyUsersWorkflow'), (flow) => flow.retry({ from: 'Notify' }))).toEqual({
      output: Object.entries(ECHOES).map(([user, name]) => [name, { user_id: Number(user) }]),
      ran: ['Notify'],
    });
  });

  test('imports that race or are repeated store each flow once, and overwrite none', async () => {
    await gem.load(DUMP);
    const gush = backend.gush();
    const reports = await Promise.all([gush, backend.gush()].map((each) => importFromRuby(each, gem.url)));
    expect(reports[0]!.imported + reports[1]!.imported).toBe(11);
    const flow = await (await gush.find(idOf('HalfRunWorkflow'))).cancel();
    expect(await importFromRuby(gush, gem.url)).toMatchObject({ imported: 0, existing: 11, failed: [] });
    expect((await flow.reload()).status).toBe('cancelled');
    expect((await gush.stats()).jobs.total).toBe(EXPECTED.flatMap(({ jobs }) => jobs).length);
  });
});
