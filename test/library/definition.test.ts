import { GushError, type JobOptions, Workflow } from 'gush';
import { describe, expect, test } from 'vitest';
import { memoryGush } from '../support/backends.ts';
import { Echo, jobOf, Noop, ran, refused, workflowOf } from './helpers.ts';

const [A, B, C] = [jobOf('A'), jobOf('B'), jobOf('C')];

async function jobsOf(configure: Parameters<typeof workflowOf>[0], options?: any) {
  return (await memoryGush().create(workflowOf(configure), options)).jobs();
}

describe('options', () => {
  class Base extends Noop {
    static options: JobOptions = { queue: 'base', priority: 1, optional: true };
  }
  class Sub extends Base {
    static options: JobOptions = { priority: 2 };
  }
  class Own extends Sub {
    workerOptions() {
      return { queue: `own-${this.params.region}` };
    }
  }

  test('go base class < subclass < run < workerOptions()', async () => {
    const jobs = await jobsOf((flow) => {
      flow.run(Base);
      flow.run(Sub, { queue: undefined });
      flow.run(Sub, { priority: 3, queue: 'run', optional: false });
      flow.run(Own, { priority: 4, queue: 'run', params: { region: 'eu' } });
    });
    expect(jobs.map(({ queue, priority, optional }) => [queue, priority, optional])).toEqual([
      ['base', 1, true],
      ['base', 2, true],
      ['run', 3, false],
      ['own-eu', 4, true],
    ]);
  });

  test("a workflow's static queue overrides the setting, and a job's overrides both", async () => {
    const gush = memoryGush({ queue: 'setting' });
    const Plain = workflowOf((flow) => [flow.run(Noop), flow.run(Base)]);
    class Queued extends Plain {
      static queue = 'workflow';
    }
    const queues = async (workflow: typeof Plain) => (await (await gush.create(workflow)).jobs()).map((j) => j.queue);
    expect(await queues(Plain)).toEqual(['setting', 'base']);
    expect(await queues(Queued)).toEqual(['workflow', 'base']);
  });

  test.each<[object, RegExp]>([
    [{ retires: 3 }, /Unknown option "retires".*Did you mean "retries"/],
    [{ wait: 5 }, /wait of A must be a duration with a unit/],
    [{ timeout: '5' }, /timeout of A must be a duration with a unit/],
    [{ timeout: '0s' }, /must be longer/],
    [{ startWithin: 'soon' }, /startWithin of A/],
    [{ waitUntil: 'tomorrow' }, /ISO 8601/],
    [{ retries: -1 }, /retries of A must be a whole number/],
    [{ priority: 1.5 }, /priority of A must be a whole number/],
    [{ backoff: 100 }, /backoff of A must be a duration/],
    [{ backoff: { type: 'exponentail' } }, /Did you mean "exponential"/],
    [{ backoff: { jitter: 2 } }, /from 0 to 1/],
    [{ limit: { key: 'k' } }, /limits nothing/],
    [{ limit: { key: 'k', concurency: 1 } }, /Did you mean "concurrency"/],
    [{ limit: { key: 'k', rate: { max: 1, per: 1000 } } }, /rate.per/],
    [{ queue: '' }, /queue of A/],
    [{ params: [1] }, /params of A must be an object/],
    [{ name: 'a/b' }, /holds a "\/"/],
    [{ name: 'Fetch' }, /Two jobs .* are named "Fetch"/],
    [{ after: 'Fetsh' }, /Did you mean "Fetch"/],
    [{ after: B }, /no job of that class/],
    [{ after: [undefined] }, /after of A must be a reference/],
    [{ after: 'Fetch', before: 'Fetch' }, /cycle: Fetch → A → Fetch/],
  ])('%j is refused, and nothing is stored', async (options, message) => {
    const gush = memoryGush();
    const started = gush.start(workflowOf((flow) => [flow.run(Noop, { name: 'Fetch' }), flow.run(A, options)]));
    await expect(started).rejects.toThrow(message);
    await expect(started).rejects.toBeInstanceOf(GushError);
    expect(await gush.count()).toBe(0);
  });

  test('a typo in static options or workerOptions() is refused', async () => {
    class Typo extends Noop {
      workerOptions(): any {
        return { qeueu: 'x' };
      }
    }
    await expect(memoryGush().enqueue(Typo)).rejects.toThrow('Did you mean "queue"');
    await expect(memoryGush().enqueue(jobOf('J', () => {}, { timout: '1s' } as any))).rejects.toThrow('"timeout"');
  });
});

describe('names', () => {
  test('count up by class, past those that are taken', async () => {
    const jobs = await jobsOf((flow) => [flow.run(A), flow.run(A), flow.run(B, { name: 'A-3' }), flow.run(A)]);
    expect(jobs.map((job) => job.name)).toEqual(['A', 'A-2', 'A-3', 'A-4']);
  });

  test('storedAs renames a class, but not its subclass', async () => {
    const Publish = workflowOf(() => {}, 'Books::Publish');
    class Reissue extends Publish {}
    const gush = memoryGush().register({ Publish, Reissue, other: 1 });
    expect((await gush.create('Books::Publish')).name).toBe('Books::Publish');
    expect((await gush.create(Reissue)).name).toBe('Reissue');
    await refused(gush.create('Reisue'), 'UnknownClassError', 'Did you mean "Reissue"');
  });

  test('two classes under one name are refused', () => {
    expect(() => memoryGush().register(A, jobOf('A'))).toThrow('Two classes are stored as "A"');
  });

  test("a job's own field called name or index does not rename it", async () => {
    class Shadow extends (Noop as any) {
      name = 'mine';
      index = 7;
    }
    const flow = await ran(
      memoryGush(),
      workflowOf((it) => it.run(Shadow as any)),
    );
    expect(await flow.jobs()).toMatchObject([{ name: 'Shadow', state: 'succeeded' }]);
  });
});

describe('after and before', () => {
  const parents = async (configure: Parameters<typeof workflowOf>[0]) =>
    Object.fromEntries((await jobsOf(configure)).map((job) => [job.name, job.parents]));

  test('take a reference, a name, a class or an array, declared earlier or later', async () => {
    expect(
      await parents((flow) => {
        const first = flow.run(A);
        flow.run(Noop, { name: 'byRef', after: first });
        flow.run(Noop, { name: 'byName', after: 'B' });
        flow.run(Noop, { name: 'byClass', after: A });
        flow.run(Noop, { name: 'mixed', after: ['B', first, C, first] });
        flow.run(A, { after: [] });
        flow.run(B);
        flow.run(C);
      }),
    ).toMatchObject({ byRef: ['A'], byName: ['B'], byClass: ['A', 'A-2'], mixed: ['B', 'A', 'C'], 'A-2': [] });
  });

  test('before is the mirror of after', async () => {
    expect(
      await parents((flow) => {
        const first = flow.run(A);
        flow.run(Noop, { before: [first, 'B', C] });
        flow.run(B);
        flow.run(C);
        flow.run(C);
      }),
    ).toEqual({ A: ['Noop'], Noop: [], B: ['Noop'], C: ['Noop'], 'C-2': ['Noop'] });
  });

  test("a job's own class means the others", async () => {
    expect(await parents((flow) => [flow.run(A), flow.run(A, { after: A })])).toEqual({ A: [], 'A-2': ['A'] });
  });
});

describe('configure', () => {
  test('may be async, and runs once', async () => {
    const seen: unknown[] = [];
    class Slow extends Workflow<{ user: number }> {
      async configure(word: string) {
        await Promise.resolve();
        seen.push([word, this.id, this.globals]);
        this.run(Echo, { params: { word, user: 2 } });
        this.run(Echo);
      }
    }
    const flow = await ran(memoryGush(), Slow, { args: ['hi'], globals: { user: 1 } });
    expect(seen).toEqual([['hi', flow.id, { user: 1 }]]);
    expect(flow.output).toEqual({ Echo: { word: 'hi', user: 2 }, 'Echo-2': { user: 1 } });
  });

  test('with no job gives a flow that finishes at once', async () => {
    const flow = await memoryGush().start(workflowOf(() => {}));
    expect(flow.toJSON()).toMatchObject({ status: 'finished', output: null, counts: { total: 0 } });
  });

  test('that throws stores nothing', async () => {
    const gush = memoryGush();
    await expect(gush.start(workflowOf(() => Promise.reject(new RangeError('no'))))).rejects.toThrow(RangeError);
    expect(await gush.count()).toBe(0);
  });

  test('may add no more than maxJobs', async () => {
    const gush = memoryGush({ maxJobs: 3 });
    const Wide = workflowOf((flow, length) => Array.from({ length }, () => flow.run(A)));
    expect((await gush.create(Wide, { args: [3] })).counts.total).toBe(3);
    await refused(gush.create(Wide, { args: [4] }), 'LimitError', 'maxJobs (3)');
  });
});
