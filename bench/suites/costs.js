/** What each workload costs Node and Redis, and the limits that no workflow engine could pass on this machine. */
import { setTimeout as sleep } from 'node:timers/promises';
import { Redis } from 'ioredis';
import { CONCURRENCY, openSide, withServer } from '../harness.js';
import { figure, median, table, timed } from '../report.js';
import { idealMakespan, range, shape, work } from '../shapes.js';

const UNITS = [
  { label: 'a step of a chain', shape: 'chain', count: 1, units: 1000 },
  { label: 'a job of a wide fan', shape: 'fan', count: 1, units: 10_002 },
  { label: 'a four-job diamond', shape: 'diamond', count: 2000, units: 2000 },
  { label: 'a single job', shape: 'single', count: 10_000, units: 10_000 },
];
const WARM_UP_ROUNDS = 4;
const IDLE = 5;

const microseconds = (milliseconds) => `${figure(milliseconds * 1000)} µs`;

async function cpuTimes(side, redis) {
  const { cpu } = await side.ask('usage');
  const info = await redis.info('cpu');
  const seconds = (name) => Number(new RegExp(`used_cpu_${name}:([\\d.]+)`).exec(info)[1]);
  return [(cpu.user + cpu.system) / 1000, (seconds('user') + seconds('sys')) * 1000];
}

function costsOf(unit, rounds) {
  return withServer('redis', async ({ url }) => {
    const [side, redis] = [await openSide('gush', url), new Redis(url)];
    for (const _ of range(WARM_UP_ROUNDS)) await side.ask('run', unit.shape, unit.count);
    const samples = [];
    while (samples.length < rounds) {
      const before = await cpuTimes(side, redis);
      const wall = await side.ask('run', unit.shape, unit.count);
      samples.push([wall, ...(await cpuTimes(side, redis)).map((time, at) => time - before[at])]);
    }
    redis.disconnect();
    await side.close();
    return range(3).map((at) => microseconds(median(samples.map((sample) => sample[at])) / unit.units));
  });
}

function roundTrips(row) {
  return withServer('redis', async ({ url }) => {
    const redis = new Redis(url);
    const sha = await redis.script('LOAD', "return redis.call('HSET', KEYS[1], 'field', ARGV[1])");
    const store = () => redis.evalsha(sha, 1, 'key', performance.now());
    const repeat = async (times, call) => {
      for (const _ of range(times)) await call();
    };
    const medianOf = async (samples, run, pause) => {
      const times = [];
      while (times.length < samples) times.push(await sleep(pause).then(() => timed(run)));
      return median(times);
    };
    await repeat(5000, store);
    row('a PING', microseconds((await medianOf(9, () => repeat(1000, () => redis.ping()), 0)) / 1000));
    row('a script that stores one field', microseconds((await medianOf(9, () => repeat(1000, store), 0)) / 1000));
    row('four such scripts in turn, from idle', microseconds(await medianOf(200, () => repeat(4, store), IDLE)));
    redis.disconnect();
  });
}

/** The jobs' own code in a pool of promises, with no store at all. */
async function barePool(name) {
  const jobs = shape(name).values();
  const time = await timed(() =>
    Promise.all(
      range(CONCURRENCY).map(async () => {
        for (const job of jobs) await work(job, [], true);
      }),
    ),
  );
  return `ideal + ${Math.round((100 * time) / idealMakespan(shape(name), CONCURRENCY) - 100)}%`;
}

export default async function costs(backend, { rounds, only }) {
  if (backend !== 'redis') return;
  const cost = table('Costs, redis', ['Unit', 'Elapsed', "Node's CPU", "Redis's CPU"]);
  for (const unit of UNITS) if (only.test(unit.label)) cost(unit.label, ...(await costsOf(unit, rounds)));
  const limit = table('Limits', ['Without gush', 'Time']);
  await roundTrips(limit);
  limit('jobs of 20 ms in a bare pool', await barePool('slow'));
  limit('jobs of 1 to 100 ms in a bare pool', await barePool('mixed'));
}
