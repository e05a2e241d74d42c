/** The life of one flow: started by a client, seen to its end, and checked against the model. */
import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import type { Flow } from 'gush';
import { APPROVAL, departures } from './model.ts';
import type { Plan } from './plans.ts';
import type { Random } from './random.ts';
import { isUnanswered, persist, type World } from './world.ts';

/** A flow that stands still for this long counts as hung. */
const PATIENCE = '60s';

export interface Interference {
  /** Operators have stopped, cancelled or retried the flow. */
  wasRaced?: boolean;
  wasRerun?: boolean;
}

/** Resolves once a client has acknowledged the start. */
export function start(world: World, random: Random, id: string, plan: Plan) {
  return persist(() => world.ask(random, 'start', id, plan));
}

/** For an operation that the flow's state may forbid by the time it arrives. */
export function unlessRefused(error: any) {
  if (!isUnanswered(error) && error.code !== 'GUSH_FLOW_STATE' && error.code !== 'GUSH_FLOW_NOT_FOUND') throw error;
}

export async function ending(world: World, flow: Flow): Promise<Flow> {
  const { gush } = world;
  const { counts } = flow;
  try {
    return await flow.wait({ orStopped: true, timeout: PATIENCE });
  } catch (error: any) {
    if (error.code !== 'GUSH_WAIT_TIMEOUT') throw error;
    if (!isDeepStrictEqual(counts, (await persist(() => flow.reload())).counts)) return ending(world, flow);
    const stuck = await flow.jobs({ state: ['enqueued', 'running', 'waiting'], limit: 5 });
    const why = stuck.map(({ name, state, reason }) => `${name} is ${state}: ${reason}`).join('; ');
    const leases = await gush.runtime.connection.store((store) => store.leasesOf([flow.id]));
    const workers = (await gush.workers()).map(({ id, pid, running }) => ({ id, pid, running: running.length }));
    const facts = JSON.stringify({ now: Date.now(), workers, leases: leases.slice(0, 5) });
    throw new Error(`It hangs, ${flow.status}. ${why}\n${facts}`, { cause: error });
  }
}

/** Takes a started flow to its end, and checks it. */
export async function see(world: World, random: Random, id: string, plan: Plan, interference: Interference = {}) {
  const { wasRaced = false, wasRerun = false } = interference;
  const operate = (...args: unknown[]) => persist(() => world.ask(random, 'operate', id, ...args)).catch(unlessRefused);
  const flow = await persist(() => world.gush.find(id));
  for (;;) {
    for (const { name } of plan.filter(({ kind }) => kind === 'gate')) {
      await sleep(random.int(0, 200));
      await operate('approve', name, { data: APPROVAL });
    }
    const { status, finishedAt } = await ending(world, flow);
    if (wasRaced && (status === 'stopped' || status === 'cancelled')) {
      await operate(status === 'stopped' ? 'start' : 'retry');
      continue;
    }
    await persist(() => flow.reload());
    const jobs = await persist(() => flow.jobs());
    // An operation whose client was killed may still have been on its way.
    if (wasRaced && (await persist(() => flow.reload())).finishedAt !== finishedAt) continue;
    for (const departure of departures(plan, flow.toJSON(), jobs, wasRaced)) world.ledger.fail(`${id}: ${departure}`);
    world.ledger.review(id, jobs, !wasRerun);
    world.ended.add(id);
    world.count('jobs', (flow.counts.succeeded ?? 0) + (flow.counts.failed ?? 0));
    world.count('flows');
    world.count(`flows ${status}`);
    await persist(() => flow.expire('1ms')).catch(unlessRefused);
    return;
  }
}

export async function play(world: World, random: Random, id: string, plan: Plan) {
  await start(world, random, id, plan);
  return see(world, random, id, plan);
}
