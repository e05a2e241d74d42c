/** A worker or client of the fault suite. It loads its code at once, and is told later what it is. */
import { setTimeout as sleep } from 'node:timers/promises';
import { Gush } from 'gush';
import '../../dist/engine/worker/worker.js';
import { setTrap } from '../support/faulty-backend.js';
import { report, serve, trueTime } from '../support/parent.js';
import * as gushfile from './Gushfile.js';

const kind = process.argv[2];
await import(`../../dist/backends/${kind}/index.js`);
if (kind !== 'sqlite') await import('bullmq');

/** A backend's errors are judged in faulty-backend.js, and plans explain a job's. Any other is a bug. */
function warn({ error, job }, message) {
  if (error && !job && !error.startsWith('BackendError')) report('complained', { message: `${message}: ${error}` });
}

const logger = { debug() {}, info() {}, warn, error: warn, isLevelEnabled: () => false };
const closing = new AbortController();
let gush;

async function contendForLock() {
  const { signal } = closing;
  while (!signal.aborted) {
    const hold = async ({ token }) => {
      report('locked', { token, at: trueTime() });
      await sleep(30);
      return { token, until: trueTime() };
    };
    await gush.lock('shared', { signal }, hold).then(
      (held) => report('kept', held),
      (error) => signal.aborted || error.code === 'GUSH_LOCK_LOST' || warn({ error: String(error) }, 'A lock failed'),
    );
    await sleep(500);
  }
}

const server = serve({
  async become({ url, skew, hasBrokenFence, isOld, worker, settings }) {
    const module = new URL('../support/faulty-backend.js', import.meta.url);
    const { NewStep: _new, ...old } = gushfile;
    gush = new Gush({ backend: { module, options: { url, skew, hasBrokenFence } }, logger, ...settings });
    gush.register(isOld ? old : gushfile);
    gush.schedule('tick', gushfile.Tick, { cron: '* * * * * *', overlap: 'allow', catchUp: true });
    if (worker) await gush.worker(worker);
    void contendForLock();
  },
  setTrap,
  start: async (id, plan) => (await gush.start('Planned', { id, args: [plan] })).id,
  startOutsourced: async (id) => (await gush.start('Outsourced', { id })).id,
  operate: async (id, method, ...args) => (await (await gush.find(id))[method](...args))?.status,
  expire: () => gush.expire(),
  pauseSchedule: () => gush.pauseSchedule('tick'),
  stopLocking: () => closing.abort(),
  async close() {
    closing.abort();
    await gush.close();
    server.stop();
  },
});
