/** One run of the fault suite on one backend. The seed decides graphs and faults; the machine decides how they meet. */
import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { leftovers } from '../support/raw.ts';
import { deal } from './faults.ts';
import { ending, unlessRefused } from './flows.ts';
import { Random } from './random.ts';
import { type Scenario, SCENARIOS } from './scenarios/index.ts';
import { type Options, persist, startServer, World } from './world.ts';

export interface Outcome {
  violations: string[];
  faults: Record<string, number>;
  figures: Record<string, number>;
}

/** Milliseconds between faults, on average and at least. */
const PACE = 120;
const MOST_FAULTS_AT_ONCE = 8;
const MOST_VIOLATIONS = 50;

export async function runChaos(options: Options): Promise<Outcome> {
  const random = new Random(options.seed);
  const world = new World(options, await startServer(options.backend));
  const { ledger, fleet, gush, figures } = world;
  const faults: Outcome['faults'] = {};
  const began = performance.now();
  try {
    const scenarios = SCENARIOS.map((begin) => begin(world, random.fork(begin.name)));
    for (const scenario of scenarios) await scenario.prepare?.();
    await fleet.start();
    await injectFaults(world, random, scenarios, faults);
    await fleet.whenFull();
    for (const scenario of scenarios) await scenario.finish();
    await expireAll(world);
    await fleet.close();
    for (const scenario of scenarios) await scenario.audit?.();
    ledger.audit();
    await forgetActivity(world);
    for (const left of await leftovers(world.server.url)) ledger.fail(`Left after expiry: ${left}`);
  } catch (error: any) {
    ledger.fail(`The run broke off: ${error.stack}`);
  } finally {
    ledger.close();
    await Promise.all([fleet.kill(), gush.close(), ...world.cleanups.map((cleanUp) => cleanUp())]);
    await world.server.stop();
  }
  world.count('attempts lost with their worker', ledger.lostAttempts);
  world.count('jobs that lost three workers to other faults', ledger.unluckyJobs);
  world.count('batches with a write refused as late or repeated', ledger.rejectedWrites);
  world.count('seconds', Math.round((performance.now() - began) / 1000));
  return { violations: [...ledger.violations], faults, figures };
}

async function injectFaults(world: World, random: Random, scenarios: Scenario[], tally: Outcome['faults']) {
  const { options, ledger, pending, figures } = world;
  const deck = deal(options, random.fork('deck'));
  const active = new Set<Promise<void>>();
  for (let count = 1; count <= options.faults; count++) {
    if (ledger.violations.length > MOST_VIOLATIONS) throw new Error('There are too many violations to go on.');
    if (active.size >= MOST_FAULTS_AT_ONCE) await Promise.race(active);
    await world.fleet.whenFull(2);
    for (const scenario of scenarios) await scenario.advance?.(count / options.faults);
    const fault = deck.next().value;
    const id = `fault-${count}`;
    const own = random.fork(id);
    const lead = own.int(0, PACE);
    await sleep(lead);
    const injected = fault.inject(world, own, id).then((name = fault.name) => {
      tally[name!] = (tally[name!] ?? 0) + 1;
      world.count('faults');
    });
    const tracked: Promise<void> = world
      .track(`${id} (${fault.name})`, injected)
      .then(() => void active.delete(tracked));
    active.add(tracked);
    await sleep(PACE - lead);
    if (count % 100 === 0)
      options.onProgress?.(`${count} faults, ${figures.jobs ?? 0} jobs, ${ledger.violations.length} violations`);
  }
  while (pending.size > 0) await Promise.all(pending);
}

async function expireAll(world: World) {
  const { gush, ledger, server, fleet } = world;
  const all = () => persist(() => gush.list({ limit: Infinity }));
  // A scheduled flow may have been on its way when its schedule was paused.
  for (let flows = await all(); flows.length > 0; flows = await all()) {
    // A webhook whose worker died just after delivering it would be kept for its whole ttl.
    for (const flow of flows) await (await ending(world, flow)).expire('1ms').catch(unlessRefused);
    const { jobs } = await gush.stats();
    const sum: Record<string, number> = {};
    for (const { counts } of flows)
      for (const [state, count] of Object.entries(counts)) sum[state] = (sum[state] ?? 0) + count;
    if (!isDeepStrictEqual(jobs, sum) && (await gush.count()) === flows.length)
      ledger.fail(`The namespace counts ${JSON.stringify(jobs)}, and its flows ${JSON.stringify(sum)}`);
    await gush.expire();
  }
  // Workers have yet to drop deliveries of leases that are gone, and what the dead held has yet to run out.
  const workers = [...fleet.members].filter(({ role }) => role === 'worker').length;
  const isTidy = async () =>
    (await gush.workers()).length === workers &&
    (await leftovers(server.url)).every((left) => /entr(y|ies)/.test(left));
  for (const giveUpAt = performance.now() + 20_000; performance.now() < giveUpAt && !(await isTidy());)
    await sleep(100);
}

/** The sums behind the dashboard's charts belong to no flow, and expire in their own time. */
async function forgetActivity({ gush, ledger }: World) {
  const { store } = await gush.runtime.connection.open();
  for (const { key, expiresAt } of await store.readEntries('activity')) {
    if (expiresAt === null) ledger.fail(`The activity sums under ${key} never expire`);
    await store.putEntry({ kind: 'activity', key, value: null });
  }
}
