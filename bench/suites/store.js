/**
 * Reads through the library, the command line and HTTP, from a store of 100,000 flows of ten jobs. `--only 1000000`
 * stores that many flows of one job instead.
 */
import assert from 'node:assert/strict';
import { execFile, execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { chromium } from 'playwright-core';
import { Gush } from '../../dist/index.js';
import { openSide, withServer } from '../harness.js';
import { median, megabytes, milliseconds, table, timed } from '../report.js';
import { range } from '../shapes.js';
import * as workflows from '../workflows.js';
import { watchRedis } from './scale.js';

const BIN = fileURLToPath(new URL('../../bin/gush.js', import.meta.url));
const GUSHFILE = `import { Job, Workflow } from 'gush';
export class Step extends Job<{ n: number }> { perform(): number { return this.params.n; } }
export class Small extends Workflow { configure() { this.run(Step, { params: { n: 1 } }); } }`;
/** The dashboard shares an answer among viewers for a moment, and these are timed unshared. */
const CACHE_LIFE = 1100;
const OFFLINE = ['--disable-background-networking', '--disable-component-update', '--disable-sync', '--disable-quic'];

/** The one failed job, of a class and queue of its own, is the oldest: the worst case for a search. */
async function fill(gush, count, onTenth) {
  await (await gush.enqueue(workflows.Fail, { queue: 'rare' })).wait();
  const args = [count === 100_000 ? 'fan:8' : 'single'];
  const run = async () => (await gush.start(workflows.Shaped, { args, ttl: '0s' })).wait();
  let last;
  for (let stored = 2000; stored <= count; stored += 2000) {
    [last] = await Promise.all(range(2000).map(run));
    if (stored % (count / 10) === 0) await onTenth();
  }
  return last;
}

async function medianOf(rounds, run, pause = 0) {
  await run();
  const times = [];
  while (times.length < rounds) times.push(await sleep(pause).then(() => timed(run)));
  return milliseconds(median(times));
}

async function timeCommands(row, rounds, options, id) {
  const node = (...args) => promisify(execFile)(process.execPath, args, options);
  row('`node -e 0`, for comparison', await medianOf(rounds * 2, () => node('-e', '0')));
  for (const command of [
    '--help',
    'list',
    'show ID',
    'jobs --state failed',
    'jobs --queue rare',
    'jobs --class Fail',
  ]) {
    row(`\`gush ${command}\``, await medianOf(rounds * 2, () => node(BIN, ...command.replace('ID', id).split(' '))));
  }
}

async function timeDashboard(row, rounds, options, gush, side) {
  const server = spawn(process.execPath, [BIN, 'dashboard', '--port', '0', '--json'], options);
  const { url, token } = JSON.parse(await once(server.stdout, 'data'));
  const paths = ['flows', 'flows?status=failed', 'flows?name=Fail', 'stats', 'queues', 'workers', 'jobs'];
  for (const path of [...paths, 'jobs?state=failed', 'jobs?state=running', 'jobs?class=Fail', 'jobs?sort=duration']) {
    const get = async () => {
      const response = await fetch(new URL(`api/${path}`, url), { headers: { authorization: `Bearer ${token}` } });
      assert.equal(response.status, 200, await response.text());
    };
    row(`\`GET /api/${path}\``, await medianOf(Math.min(rounds, 3), get, CACHE_LIFE));
  }
  const wide = await (await gush.start(workflows.Shaped, { args: ['fan'] })).wait();
  const executablePath = process.env.CHROMIUM ?? execFileSync('which', ['chromium'], { encoding: 'utf8' }).trim();
  const browser = await chromium.launch({ executablePath, args: OFFLINE });
  const page = await browser.newPage({ bypassCSP: true });
  await page.goto(url);
  await page.goto('about:blank');
  const show = async () => {
    await page.goto(`${url}#/flows/${wide.id}`);
    // A locator looks only twice a second, and this looks at every frame.
    await page.waitForFunction(`document.querySelector('.graph svg text') && document.querySelector('tbody tr')`);
  };
  row('the page of a flow of 10,000 jobs, with its graph', milliseconds(await timed(show)));

  const fansIn = async (duration) => {
    const times = [];
    for (const end = performance.now() + duration; performance.now() < end;)
      times.push(await side.ask('run', 'fan', 1));
    return times.reduce((sum, time) => sum + time) / times.length;
  };
  const [closed, open] = [[], []];
  while (open.length < 3) {
    await page.goto('about:blank');
    closed.push(await fansIn(6000));
    await page.goto(url);
    await page.locator('tbody tr').first().waitFor();
    open.push(await fansIn(6000));
  }
  row(
    'throughput with the list of flows open',
    `${Math.round((100 * median(closed)) / median(open))}% of that without`,
  );
  await browser.close();
  server.kill();
  await once(server, 'exit');
}

export default function store(backend, { rounds, only }) {
  const count = only.source === '1000000' ? 1_000_000 : 100_000;
  return withServer(backend, async ({ url }) => {
    const side = await openSide('gush', url, { workers: 1 });
    const gush = new Gush({ url, namespace: side.namespace });
    const cwd = mkdtempSync(join(tmpdir(), 'gush-bench-'));
    const settings = JSON.stringify({ url, namespace: side.namespace });
    writeFileSync(
      join(cwd, 'Gushfile.ts'),
      `${GUSHFILE}\nimport { Gush } from 'gush';\nexport default new Gush(${settings});`,
    );
    const redis = backend === 'redis' ? await watchRedis(url) : undefined;
    const row = table(`A store of ${count.toLocaleString('en')} flows and 1,000,000 jobs, ${backend}`, [
      'What',
      'Time',
    ]);
    let last;
    const peaks = [];
    const notePeak = async () => peaks.push(megabytes((await side.workers[0].ask('usage')).peak));
    row('running them all', milliseconds(await timed(async () => (last = await fill(gush, count, notePeak)))));
    row("the worker's peak after a tenth, half and all of them", [peaks[0], peaks[4], peaks[9]].join(', '));
    row('`gush.list()`', await medianOf(rounds, () => gush.list()));
    row("`gush.findJobs({ state: 'failed' })`", await medianOf(rounds, () => gush.findJobs({ state: 'failed' })));
    await timeCommands(row, rounds, { cwd }, last.id);
    if (count === 100_000) await timeDashboard(row, rounds, { cwd }, gush, side);
    row('expiring them all', milliseconds(await timed(async () => assert.equal(await gush.expire(), count))));
    if (redis) row('the longest Redis call', milliseconds(await redis.longest()));
    redis?.close();
    rmSync(cwd, { recursive: true });
    await gush.close();
    await side.close();
  });
}
