/** One side of a comparison, in a process of its own so that no side warms, fills or hooks another's runtime. */
import { setTimeout as sleep } from 'node:timers/promises';
import { median, timed } from './report.js';
import { range } from './shapes.js';

const LATENCY_SAMPLES = 200;
const IDLE = 5;
let side;

const commands = {
  async open(name, options) {
    side = await (await import(`./sides/${name}.js`)).open(options);
  },
  run: (shape, count) => timed(side.prepare(shape, count)),
  async latency(shape) {
    const run = side.prepare(shape, 1);
    const times = [];
    for (const _ of range(LATENCY_SAMPLES)) times.push(await sleep(IDLE).then(() => timed(run)));
    return median(times);
  },
  call: (method, argument) => timed(() => side[method](argument)),
  usage: () => ({
    rss: process.memoryUsage.rss(),
    peak: process.resourceUsage().maxRSS * 1024,
    cpu: process.cpuUsage(),
  }),
  close: () => side.close(),
};

process.on('message', async ([command, ...args]) => process.send({ result: await commands[command](...args) }));
process.on('disconnect', () => process.exit());
