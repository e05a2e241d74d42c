import { delayed, openSide, withServer } from './harness.js';
import { figure, median, table } from './report.js';
import { shape } from './shapes.js';

const PEERS = { redis: ['bullmq'], postgres: ['bullmq', 'dbos'], sqlite: [] };
/** Each side first runs the workload for at least this long. */
const WARM_UP = 2000;

/** The median time of each side, in milliseconds. The sides take turns, on one fresh server. */
export function measure(backend, names, workload, { rounds, profile }) {
  const { shape: name, count = 1, isLatency, isDelayed, command, ...options } = workload;
  return withServer(backend, async (server) => {
    const proxy = isDelayed && (await delayed(server.url));
    const sides = [];
    for (const side of names) sides.push(await openSide(side, (proxy || server).url, { ...options, profile }));
    const run = (side) => side.ask(...(command ?? (isLatency ? ['latency', name] : ['run', name, count])));
    for (const side of sides) {
      // Warming up on one flow at a time would leave the compiler cold.
      if (isLatency) await side.ask('run', name, 500);
      for (const end = performance.now() + WARM_UP; performance.now() < end;) await run(side);
    }
    const times = sides.map(() => []);
    for (let round = 0; round < rounds; round++)
      for (const [at, side] of sides.entries()) times[at].push(await run(side));
    for (const side of sides) await side.close();
    if (proxy) await proxy.stop();
    return times.map(median);
  });
}

export async function compare(title, backend, workloads, settings) {
  const peers = settings.alone ? [] : PEERS[backend];
  const row = table(`${title}, ${backend}`, [
    'Workload',
    'gush',
    ...peers,
    ...(peers.length > 0 ? ['Against the best'] : []),
  ]);
  for (const { label, note, without = [], ...workload } of workloads) {
    if (!settings.only.test(label) || (workload.isDelayed && backend === 'sqlite')) continue;
    const rivals = peers.filter((peer) => !without.includes(peer));
    const [own, ...others] = await measure(backend, ['gush', ...rivals], workload, settings);
    const jobs = shape(workload.shape).length * (workload.count ?? 1);
    const cell = (time) =>
      time === undefined ? '' : workload.isLatency ? `${figure(time)} ms` : `${figure((jobs * 1000) / time)} jobs/s`;
    const ratio = peers.length > 0 ? [`${(Math.min(...others) / own).toFixed(2)}×`] : [];
    row(
      label,
      cell(own) + (note ? ` (${note(own)})` : ''),
      ...peers.map((peer) => cell(others[rivals.indexOf(peer)])),
      ...ratio,
    );
  }
}
