import { type ExternalOptions, Job, Workflow } from 'gush';
import { runWorkflow } from 'gush/testing';
import { expect, onTestFinished, test } from 'vitest';
import { eventually } from '../library/helpers.ts';
import { latch, memoryGush, onEachBackend } from '../support/backends.ts';
import { plainQueue } from '../support/foreign.ts';

class Lone extends Workflow {
  configure(options: ExternalOptions) {
    return this.external(options);
  }
}

class Many extends Workflow {
  configure(count: number, options: ExternalOptions) {
    for (let at = 0; at < count; at++) this.external({ ...options, data: { at } });
  }
}

class Echo extends Job<{ value: unknown }> {
  perform() {
    return this.params.value;
  }
}

class Piped extends Workflow {
  configure(address: ExternalOptions) {
    const source = this.run(Echo, { params: { value: { width: 21 } } });
    const resized = this.external({ ...address, name: 'resize', data: { sizes: [source], empty: [] } });
    return this.run(Echo, { params: { value: resized.pick('width') } });
  }
}

onEachBackend(
  (backend) => {
    const foreignQueue = (place = {}) =>
      plainQueue(backend.url, { queue: `images.${backend.namespace}`, ...place }, onTestFinished);
    const asleep = (flow: any, name = 'step') =>
      eventually(async () =>
        expect((await flow.job(name)).reason).toMatch(/^waits for its job gush-\w+ on the BullMQ/),
      );

    test('run middleware sees an attempt once, with its output', async () => {
      const foreign = await foreignQueue();
      foreign.work(async () => 21);
      const gush = backend.gush();
      const seen: unknown[] = [];
      gush.use(async (_job, next) => ({ wrapped: seen[seen.push(await next()) - 1] }));
      await gush.worker();
      expect(await (await gush.start(Lone, { args: [foreign.address] })).result()).toEqual({ wrapped: 21 });
      expect(seen).toEqual([21]);
    });

    test.for([{}, { prefix: 'shop', schema: 'shop' }])(
      'takes the return value, then removes the job: %j',
      async (place) => {
        const foreign = await foreignQueue(place);
        const seen: unknown[] = [];
        foreign.work(async ({ name, data }) => (seen.push({ name, data }), { width: data.sizes[0].width * 2 }));
        const gush = backend.gush();
        await gush.worker();
        const flow = await gush.start(Piped, { args: [foreign.address] });
        expect(await flow.result()).toBe(42);
        expect(seen).toEqual([{ name: 'resize', data: { sizes: [{ width: 21 }], empty: [] } }]);
        expect(await flow.job('resize')).toMatchObject({ kind: 'external', attempts: 1, parents: ['Echo'] });
        await eventually(async () => expect(await foreign.size()).toBe(0));
        await eventually(async () =>
          expect(await gush.runtime.connection.store((store) => store.leasesOf([flow.id]))).toEqual([]),
        );
      },
    );

    test('a failure is the outcome, and each attempt has a job of its own', async () => {
      const foreign = await foreignQueue();
      const ids: string[] = [];
      foreign.work(async function resizeImage({ id }) {
        if (ids.push(id!) < 3) throw new Error(`no luck ${ids.length}`);
      });
      const gush = backend.gush();
      const events: string[] = [];
      gush.on('*', ({ type }) => type.startsWith('job.') && events.push(type.slice(4)));
      await gush.worker();
      const flow = await gush.start(Lone, { args: [{ ...foreign.address, as: 'step', retries: 1, backoff: '1ms' }] });
      await flow.wait();
      expect(await flow.job('step')).toMatchObject({
        attempts: 2,
        error: { name: 'ExternalJobError', message: 'no luck 2', stack: expect.stringContaining('resizeImage') },
      });
      expect(events).toEqual(['enqueued', 'started', 'retrying', 'started', 'failed']);
      await flow.retry();
      expect(await flow.result()).toBeNull();
      expect(new Set(ids).size).toBe(3);
      await eventually(async () => expect(await foreign.size()).toBe(0));
    });

    test('holds no slot, and is finished by a worker that has no classes', async () => {
      const foreign = await foreignQueue();
      const gush = backend.gush();
      const worker = await gush.worker({ concurrency: 1 });
      const flow = await gush.start(Many, { args: [20, { ...foreign.address, name: 'n' }] });
      await eventually(async () => expect((await flow.reload()).counts).toMatchObject({ waiting: 20 }));
      expect(await (await gush.enqueue(Echo, { params: { value: 1 } })).result()).toBe(1);
      await worker.close();
      const ran: number[] = [];
      foreign.work(async ({ data }) => (ran.push(data.at), data.at));
      await eventually(async () => expect(await foreign.queue.getCompletedCount()).toBe(20));
      await backend.gush().worker();
      expect(await flow.result()).toMatchObject({ n: 0, 'n-20': 19 });
      expect(ran).toHaveLength(20);
      await eventually(async () => expect(await foreign.size()).toBe(0));
    });

    test('an event tells of the end of a job', async () => {
      const foreign = await foreignQueue();
      const queues = (await backend.gush().runtime.connection.open()).foreign!;
      const ended: string[] = [];
      const stop = new AbortController();
      const watching = queues.watch(foreign.address, (id) => ended.push(id), stop.signal);
      foreign.work(async () => {});
      let added = 0;
      await eventually(async () => {
        await queues.add(foreign.address, `job-${added++}`, 'any', '{}');
        expect(ended[0]).toMatch(/^job-\d+$/);
      });
      stop.abort();
      await watching;
    });

    test('keeps its limit until the job has ended', async () => {
      const foreign = await foreignQueue();
      const sizes: number[] = [];
      foreign.work(async () =>
        sizes.push((await foreign.queue.getActiveCount()) + (await foreign.queue.getWaitingCount())),
      );
      const gush = backend.gush();
      await gush.worker();
      const limit = { key: 'gpu', concurrency: 1, rate: { max: 5, per: '1h' } };
      await (await gush.start(Many, { args: [5, { ...foreign.address, limit }] })).result();
      expect(sizes).toEqual([1, 1, 1, 1, 1]);
    });

    test('a timeout fails it and takes the job back', async () => {
      const foreign = await foreignQueue();
      const gush = backend.gush();
      await gush.worker();
      const flow = await gush.start(Lone, { args: [{ ...foreign.address, timeout: '500ms' }] });
      expect((await flow.wait()).error).toMatchObject({ name: 'TimeoutError' });
      await eventually(async () => expect(await foreign.size()).toBe(0));
    });

    test.for(['cancel', 'destroy'] as const)('%s takes a waiting job back, with no worker up', async (verb) => {
      const foreign = await foreignQueue();
      const gush = backend.gush();
      const worker = await gush.worker();
      const flow = await gush.start(Lone, { args: [{ ...foreign.address, as: 'step' }] });
      await asleep(flow);
      await worker.close();
      expect(await foreign.size()).toBe(1);
      await (verb === 'cancel' ? flow.cancel() : flow.destroy({ force: true }));
      expect(await foreign.size()).toBe(0);
    });

    test.for(['kept', 'removed'])('a job added late, by a worker that stood still, goes too: flow %s', async (fate) => {
      const foreign = await foreignQueue();
      const gush = backend.gush();
      const queues = (await gush.runtime.connection.open()).foreign!;
      const add = queues.add.bind(queues);
      const [frozen, thawed, added] = [latch(), latch(), latch()];
      queues.add = async (...job) => {
        frozen.open();
        await thawed.opened;
        await add(...job).then(added.open);
      };
      await gush.worker();
      const flow = await gush.start(Lone, { args: [foreign.address] });
      await frozen.opened;
      await (fate === 'kept' ? flow.cancel() : flow.destroy({ force: true }));
      // Stands for the time after which the step's watch gives up on a late job.
      const leases = await gush.runtime.connection.store((store) => store.leasesOf([flow.id]));
      const close = leases.filter(({ queue }) => queue === null).map(({ id }) => id);
      await gush.runtime.send({ flow: flow.id, epoch: null, close });
      thawed.open();
      await added.opened;
      await eventually(async () => expect(await foreign.size()).toBe(0));
    });

    test('a job that is running when its flow is removed goes once it ends', async () => {
      const foreign = await foreignQueue();
      const [started, release] = [latch(), latch()];
      foreign.work(() => (started.open(), release.opened));
      const gush = backend.gush();
      await gush.worker();
      const flow = await gush.start(Lone, { args: [foreign.address] });
      await started.opened;
      await flow.destroy({ force: true });
      expect(await foreign.size()).toBe(1);
      release.open();
      await eventually(async () => expect(await foreign.size()).toBe(0));
    });

    test('a stopped flow keeps the result', async () => {
      const foreign = await foreignQueue();
      const gush = backend.gush();
      await gush.worker();
      const flow = await gush.start(Lone, { args: [{ ...foreign.address, as: 'step' }] });
      await asleep(flow);
      await flow.stop();
      let runs = 0;
      foreign.work(async () => ++runs);
      await eventually(async () => expect(await foreign.queue.getCompletedCount()).toBe(1));
      await flow.start();
      expect(await flow.result()).toBe(1);
    });

    test('fails if someone else removes the job', async () => {
      const foreign = await foreignQueue();
      const gush = backend.gush();
      await gush.worker();
      const flow = await gush.start(Lone, { args: [{ ...foreign.address, as: 'step' }] });
      await asleep(flow);
      await foreign.queue.drain();
      expect((await flow.wait()).error?.message).toMatch(/removed from the queue images/);
    });

    test('a saga waits for it and undoes it, unless the time is up', async () => {
      const foreign = await foreignQueue();
      const undone: unknown[] = [];
      const release = latch();
      class Refund extends Job {
        perform() {
          undone.push(this.payloads[0]!.output);
        }
      }
      class Break extends Job {
        async perform() {
          await release.opened;
          throw new Error('broken');
        }
      }
      class Order extends Workflow {
        configure() {
          this.external({ ...foreign.address, as: 'step', compensate: Refund });
          this.run(Break);
        }
      }
      const gush = backend.gush();
      await gush.worker();
      const flow = await gush.start(Order);
      await asleep(flow);
      release.open();
      await eventually(async () => expect((await flow.job('Break')).state).toBe('failed'));
      const worker = foreign.work(async () => 'charged');
      expect((await flow.wait()).status).toBe('compensated');
      expect(undone).toEqual(['charged']);

      await worker.close();
      const second = await gush.start(Order);
      await asleep(second);
      await second.cancel({ compensate: true });
      await second.wait();
      expect((await second.job('step')).state).toBe('cancelled');
      await eventually(async () => expect(await foreign.size()).toBe(0));
    });

    test('run() needs no other gush worker, and leaves nothing', async () => {
      const foreign = await foreignQueue();
      foreign.work(async () => 'done');
      const gush = backend.gush();
      expect((await gush.run(await gush.create(Lone, { args: [foreign.address] }))).output).toBe('done');
      expect(await foreign.size()).toBe(0);
    });

    if (backend.name === 'postgres') {
      test('says so if the schema has no BullMQ tables', async () => {
        const gush = backend.gush();
        await gush.worker();
        const flow = await gush.start(Lone, { args: [{ queue: 'images', schema: 'misspelt' }] });
        expect((await flow.wait()).error?.message).toMatch(/schema "misspelt".*Check schema/);
      });
    }
  },
  ['redis', 'postgres'],
);

test('is refused at creation on SQLite, but can be drawn and stubbed', async () => {
  const gush = memoryGush();
  const options = { args: [{ queue: 'images' }] as [ExternalOptions] };
  await expect(gush.create(Piped, options)).rejects.toThrow(/resize is an external step.*Redis or PostgreSQL/);
  expect(await gush.count()).toBe(0);
  expect(JSON.stringify(await gush.graph(Piped, options))).toContain('"external"');
  expect((await runWorkflow(Piped, { ...options, stubs: { resize: { width: 7 } } })).output).toBe(7);
});

test.for([
  [{}, /queue of an external step of Lone must be/],
  [{ queue: 'bull:images' }, /no ":"/],
  [{ queue: 'q', schema: 'a"; --' }, /schema of an external step/],
  [{ queue: 'q', dta: 1 }, /Did you mean "data"/],
  [{ queue: 'q', isolate: true }, /Unknown option "isolate"/],
] as const)('refuses %j', async ([options, message]) => {
  await expect(memoryGush().graph(Lone, { args: [options as never] })).rejects.toThrow(message);
});

test('on SQLite, a sub-workflow with an external step fails before any of its jobs runs', async () => {
  class Outer extends Workflow {
    configure() {
      this.run(Piped, { args: [{ queue: 'images' }] });
    }
  }
  const gush = memoryGush();
  const flow = await gush.run(await gush.create(Outer));
  expect(flow.error).toMatchObject({ job: 'Piped', message: expect.stringContaining('needs BullMQ queues') });
  expect(flow.counts).toEqual({ total: 1, failed: 1 });
});
