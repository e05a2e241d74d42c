/** Operators that act on one flow at once, while workers run it. */
import { setTimeout as sleep } from 'node:timers/promises';
import { see, start, unlessRefused } from './flows.ts';
import { randomPlan } from './plans.ts';
import type { Random } from './random.ts';
import type { World } from './world.ts';

const OPERATIONS = {
  stop: ['stop'],
  start: ['start'],
  cancel: ['cancel'],
  retry: ['retry'],
  rerun: ['retry', { from: 'n0' }],
  rm: ['destroy', { force: true }],
  expire: ['expire', '1ms'],
};
const DECK = ['stop', 'stop', 'start', 'start', 'cancel', 'cancel', 'retry', 'retry', 'rerun', 'rm', 'expire'] as const;

export async function race(world: World, random: Random, id: string) {
  const plan = randomPlan(random, 'sound');
  const chosen = random.shuffle(DECK).slice(0, random.int(2, 6));
  const delays = chosen.map(() => random.int(0, 150));
  await start(world, random, id, plan);
  await Promise.all(
    chosen.map(async (name, at) => {
      await sleep(delays[at]);
      await world.ask(random, 'operate', id, ...OPERATIONS[name]).catch(unlessRefused);
      await world.ask(random, 'expire').catch(unlessRefused);
    }),
  );
  world.count('racing operations', 2 * chosen.length);
  const seen = see(world, random, id, plan, { wasRaced: true, wasRerun: chosen.includes('rerun') });
  const explained = seen.catch(async (error) => {
    if (error.code !== 'GUSH_FLOW_NOT_FOUND') throw error;
    world.count('flows removed in a race');
    if (chosen.includes('rm') || (chosen.includes('expire') && chosen.includes('cancel'))) return;
    // Only its end can have let it expire. The report of that may be a little behind.
    await sleep(1000);
    if (!chosen.includes('expire') || !world.ledger.runs.has(`${id} end`)) throw new Error('It vanished unfinished.');
  });
  void world.track(`${id} after ${chosen.join(', ')}`, explained);
}
