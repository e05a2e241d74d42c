import { Gush } from 'gush';
import { setTrap } from '../support/faulty-backend.js';
import { serve } from '../support/parent.js';
import { Graph, Novelty, Probe } from './Gushfile.js';

const { url, skew, isOld, trap, ...settings } = JSON.parse(process.argv[2]);
const backend = { module: new URL('../support/faulty-backend.js', import.meta.url), options: { url, skew } };
const gush = new Gush({ backend, ...settings }).register(Graph, Probe, ...(isOld ? [] : [Novelty]));
setTrap(trap);

const server = serve({
  work: async (options) => (await gush.worker(options)).id,
  start: async (options) => (await gush.start(Graph, options)).id,
  run: async (id) => (await gush.run(await gush.find(id))).status,
  cancel: async (id) => (await (await gush.find(id)).cancel()).status,
  holdLock: (name) => new Promise((held) => void gush.lock(name, () => new Promise(() => held()))),
  ping() {},
  async close() {
    const began = performance.now();
    await gush.close();
    server.stop();
    return performance.now() - began;
  },
});
