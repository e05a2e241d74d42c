/** A real backend with faults laid around it, for the `backend` setting. Heartbeat threads load it too. */
import { openBackend } from '../../dist/backends/open.js';
import { parseUrl } from '../../dist/engine/runtime/target.js';
import { die, report } from './parent.js';

const { now } = Date;
let trap;

/** Has the process kill itself when it next passes that point. */
export function setTrap(point) {
  trap = point;
}

function pass(point) {
  if (point !== trap) return;
  report('trapped', { point });
  die();
}

function wrap(object, method, around) {
  const original = object[method].bind(object);
  object[method] = (...args) => around(original, ...args);
}

/** Stores the results of a worker that has lost its lease. */
async function ignoreFence(store, write, writes, verdicts) {
  for (const [at, { flow, update }] of writes.entries()) {
    const [row] = verdicts[at].is === 'revoked' && update ? await store.readFlows([flow]) : [];
    const results = update?.filter(({ state }) => state === 'succeeded');
    if (!row) continue;
    const late = [{ flow, epoch: row.epoch, update: results }];
    reportResults(late, await write(late));
  }
}

function reportResults(writes, verdicts) {
  const stored = writes.flatMap(({ update = [] }, at) => (verdicts[at].is === 'ok' ? update : []));
  const results = stored.flatMap(({ output }) => /^\{"id":"([^"]+)","nonce":"([^"]+)"/.exec(output)?.slice(1) ?? []);
  if (results.length > 0) report('recorded', { results });
}

/** No fault of the network or the server is a reason for an error that says trying again is useless. */
function reportRefusals(backend) {
  let isOpen = true;
  wrap(backend, 'close', (close) => {
    isOpen = false;
    return close();
  });
  const watch = (call, ...args) =>
    call(...args).catch((error) => {
      if (isOpen && !error.transient) report('complained', { message: String(error) });
      throw error;
    });
  for (const method of ['write', 'claim', 'amendLeases', 'dueLeases', 'readJobs']) wrap(backend.store, method, watch);
  for (const method of ['add', 'has']) wrap(backend.queue, method, watch);
}

export default async function open({ options: { url, skew = 0, hasBrokenFence = false } }, settings) {
  Date.now = () => now() + skew;
  const backend = await openBackend(parseUrl(url, 'The url', '.'), settings);
  const { store, queue } = backend;
  reportRefusals(backend);
  wrap(store, 'write', async (write, writes) => {
    const verdicts = await write(writes);
    reportResults(writes, verdicts);
    if (verdicts.some(({ is }) => is === 'revoked')) report('revoked');
    if (hasBrokenFence) await ignoreFence(store, write, writes, verdicts);
    pass('after a write');
    if (writes.some((one) => one.count?.some(([key]) => key === 'a0'))) pass('before a sub-graph is added');
    if (writes.some((one) => one.insert && one.lease)) pass('after a sub-graph is added');
    if (writes.some((one) => one.head?.meta.includes('heldUntil'))) pass('while holding a flow');
    return verdicts;
  });
  wrap(store, 'claim', async (claim, claims) => {
    pass('before a claim');
    const answers = await claim(claims);
    pass('after a claim');
    return answers;
  });
  wrap(queue, 'add', (add, deliveries) => {
    pass('between a write and its queue add');
    return add(deliveries);
  });
  if (backend.foreign) {
    wrap(backend.foreign, 'add', (add, ...job) => add(...job).then(() => pass('after adding a foreign job')));
    wrap(backend.foreign, 'remove', (remove, ...job) => {
      pass('before removing a foreign job');
      return remove(...job);
    });
  }
  return backend;
}
