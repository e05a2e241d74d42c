import assert from 'node:assert/strict';
import { createPostgresBackend, FlowProducer, Queue, QueueEvents, runMigrations, Worker } from 'bullmq';
import pg from 'pg';
import { expectedOf, nearestTree, range, shape, traitsOf, valueOf, work } from '../shapes.js';

const MAIN = 'main';
const RECHECK = 250;

async function connect(url, namespace) {
  if (url.startsWith('redis')) return { options: { connection: { url }, prefix: namespace } };
  const client = new pg.Client(url);
  await client.connect();
  await runMigrations(client, namespace);
  await client.end();
  return { options: { connection: { connectionString: url, schema: namespace } }, backend: createPostgresBackend };
}

async function perform(job) {
  const inputs = job.data.hasInputs ? Object.values(await job.getChildrenValues()) : [];
  return work(job.data, inputs, job.attemptsMade === 0);
}

function flowOf(jobs, at = jobs.length - 1) {
  const { parents, queue = MAIN, isFlaky } = jobs[at];
  return {
    name: at === jobs.length - 1 ? 'last' : 'sum',
    queueName: queue,
    data: { ...traitsOf(jobs[at]), hasInputs: parents.length > 0 },
    opts: isFlaky ? { attempts: 2 } : undefined,
    children: parents.length > 0 ? parents.map((parent) => flowOf(jobs, parent)) : undefined,
  };
}

export async function open({ url, namespace, concurrency, works, submits, queues = [] }) {
  const { options, backend } = await connect(url, namespace);
  const workers = works
    ? [MAIN, ...queues].map((name) => new Worker(name, perform, { ...options, concurrency }, backend))
    : [];
  const producer = submits && new FlowProducer(options, backend);
  const queue = submits && new Queue(MAIN, options, backend);
  // With a worker in this process, its own event is the quickest way for BullMQ to learn of a result.
  const events = submits && !works && new QueueEvents(MAIN, options, backend);
  const all = [...workers, producer, queue, events].filter(Boolean);
  await Promise.all(all.map((each) => each.waitUntilReady()));
  let onResult = () => {};
  let serial = 0;
  if (events)
    events.on('completed', ({ jobId, returnvalue }) => jobId.startsWith('last') && onResult(returnvalue, jobId));
  else workers[0].on('completed', (job, value) => job.name === 'last' && onResult(value, job.id));
  /** On PostgreSQL some events of a burst never arrive, so once the queue is empty the rest are looked up. */
  const findUnheard = async (flows, results) => {
    if ((await queue.getJobCountByTypes('waiting', 'active', 'waiting-children')) > 0) return;
    const unheard = flows.map(({ opts }) => opts.jobId).filter((id) => !results.has(id));
    const found = await Promise.all(unheard.map((id) => queue.getJob(id)));
    if (results.size < flows.length) for (const job of found) onResult(job.returnvalue, job.id);
  };
  return {
    prepare(name, count) {
      const jobs = nearestTree(shape(name));
      const expected = expectedOf(jobs);
      return async () => {
        const results = new Map();
        const done = new Promise(
          (resolve) => (onResult = (value, id) => results.set(id, valueOf(value)).size === count && resolve()),
        );
        const flows = range(count).map(() => ({
          ...flowOf(jobs),
          opts: events ? { jobId: `last${serial++}` } : undefined,
        }));
        if (name === 'single') await queue.addBulk(flows.map(({ name: job, data }) => ({ name: job, data })));
        else await (count === 1 ? producer.add(flows[0]) : producer.addBulk(flows));
        const check = events && backend && setInterval(() => void findUnheard(flows, results).catch(() => {}), RECHECK);
        await done;
        clearInterval(check);
        for (const result of results.values()) assert.equal(result, expected);
      };
    },
    close: () => Promise.all(all.map((each) => each.close())),
  };
}
