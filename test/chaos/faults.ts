import { setTimeout as sleep } from 'node:timers/promises';
import type { BackendName } from '../support/backends.ts';
import type { Report } from '../support/child.ts';
import { openSqlite, wipeQueues } from '../support/raw.ts';
import type { Member, Variant } from './fleet.ts';
import { play, unlessRefused } from './flows.ts';
import { type Plan, QUEUES, step, withEnd } from './plans.ts';
import { race } from './race.ts';
import type { Random } from './random.ts';
import { persist, type World } from './world.ts';

export interface Fault {
  name: string;
  /** How often it comes, relative to the others. Those that end a process are rarer, as each costs a second of CPU. */
  weight: number;
  /** Every backend if left out. */
  backends?: BackendName[];
  /** `id` is free for a flow. Answers another name if the fault turned out to be of another kind. */
  inject(world: World, random: Random, id: string): Promise<string | void>;
}

const SERVERS: BackendName[] = ['redis', 'postgres'];
const isWorker = ({ role }: Member) => role === 'worker';
const isClient = ({ role }: Member) => role === 'client';
const anyone = () => true;

/** Does something to one process that no other fault is at work on. */
function onOne(
  test: (member: Member) => boolean,
  act: (member: Member, ...rest: Parameters<Fault['inject']>) => Promise<unknown>,
) {
  return async (world: World, random: Random, id: string) => {
    let member: Member;
    do member = await world.fleet.any(random, (one) => !one.isVictim && test(one));
    while (member.isVictim);
    member.isVictim = true;
    await world.ledger.harm(member.child.pid, () => act(member, world, random, id));
    member.isVictim = false;
  };
}

function launch(world: World, random: Random, id: string, plan: Plan) {
  void world.track(id, play(world, random, id, plan));
}

function next(world: World, is: string, test: (report: Report) => boolean, patience: number) {
  return new Promise<Report | undefined>((resolve) => {
    const end = (report?: Report) => {
      clearTimeout(timer);
      world.reports.off(is, hear);
      resolve(report);
    };
    const hear = (report: Report) => test(report) && end(report);
    const timer = setTimeout(end, patience);
    world.reports.on(is, hear);
  });
}

/** Takes a worker past every point at which it can be trapped. */
const BAIT = withEnd(QUEUES.map((queue) => ({ ...step(queue), kind: 'map', items: 2, options: { queue } })));

/** The process kills itself at an exact point or, if it does not come by there soon, is killed where it is. */
function killAt(role: 'worker' | 'client', point: string, weight: number): Fault {
  return {
    name: `kill a ${role} ${point}`,
    weight,
    async inject(world, random, id) {
      let trapped: Report | undefined;
      await onOne(role === 'worker' ? isWorker : isClient, async ({ child }) => {
        const sprung = next(world, 'trapped', ({ pid }) => pid === child.pid, 5000);
        await child.call('setTrap', point).catch(unlessRefused);
        if (role === 'client') {
          const plan = withEnd([step('first')]);
          await child.call('start', id, plan).catch(unlessRefused);
          launch(world, random, id, plan);
        }
        for (let count = 1; !(await Promise.race([sprung.then(() => true), sleep(300)])); count++)
          launch(world, random, `${id}-${count}`, BAIT);
        trapped = await sprung;
        await child.kill();
      })(world, random, id);
      return trapped ? undefined : `kill a ${role}`;
    },
  };
}

/** Freezes a worker in the middle of a job until another has taken that over, so that its result comes late. */
async function freeze(world: World, random: Random, id: string) {
  const { lockDuration, backend } = world.options;
  const isTheJob = ({ job }: Report) => job === `${id} late`;
  const started = next(world, 'ran', isTheJob, 30_000);
  const late = step('late', { naps: 200 });
  launch(world, random, id, withEnd([{ ...late, options: { ...late.options, priority: -2 } }]));
  const { pid } = (await started) ?? {};
  const runner = [...world.fleet.members].find(({ child, isVictim }) => child.pid === pid && !isVictim);
  const act = async ({ child }: Member) => {
    child.signal('SIGSTOP');
    await Promise.all([sleep(1.5 * lockDuration), runner && next(world, 'ran', isTheJob, 3 * lockDuration)]);
    child.signal('SIGCONT');
  };
  // On SQLite it may have been frozen with the write lock, which holds up everyone.
  const actOn = (member: Member) => (backend === 'sqlite' ? world.ledger.harm('all', () => act(member)) : act(member));
  await onOne(runner ? (member) => member === runner : isWorker, actOn)(world, random, id);
}

/** A deploy: the worker closes in good order, and another kind takes its place. */
function replaceWith(variant: (random: Random) => Variant) {
  return onOne(
    (member) => isWorker(member) && !member.isAnchor,
    async (member, _, random) => {
      member.successor = variant(random);
      await member.child.call('close').catch(unlessRefused);
      await member.child.ended;
    },
  );
}

const restarts = new WeakMap<World, Promise<unknown>>();

export const FAULTS: Fault[] = [
  { name: 'kill a worker', weight: 2, inject: onOne(isWorker, ({ child }) => child.kill()) },
  { name: 'kill a client', weight: 1, inject: onOne(isClient, ({ child }) => child.kill()) },
  killAt('worker', 'between a write and its queue add', 2),
  killAt('worker', 'after a write', 1),
  killAt('worker', 'before a claim', 1),
  killAt('worker', 'before a sub-graph is added', 1),
  { ...killAt('worker', 'after adding a foreign job', 1), backends: SERVERS },
  { ...killAt('worker', 'before removing a foreign job', 1), backends: SERVERS },
  killAt('client', 'between a write and its queue add', 1),
  { name: 'freeze a worker past its lock', weight: 3, inject: freeze },
  {
    name: 'freeze a process for a moment',
    weight: 12,
    inject: onOne(anyone, async ({ child }, _, random) => {
      child.signal('SIGSTOP');
      await sleep(random.int(20, 200));
      child.signal('SIGCONT');
    }),
  },
  {
    name: 'restart the server',
    weight: 1,
    backends: SERVERS,
    async inject(world) {
      const restart = () => world.ledger.harm('all', () => world.server.restart!());
      restarts.set(world, Promise.resolve(restarts.get(world)).then(restart));
      await restarts.get(world);
    },
  },
  {
    name: 'hold the write lock',
    weight: 12,
    backends: ['sqlite'],
    async inject(world, random) {
      const db = openSqlite(world.server.url, 0);
      const lock = async () => {
        try {
          db.exec('BEGIN IMMEDIATE');
        } catch (error) {
          throw Object.assign(error as Error, { transient: true });
        }
      };
      await world.ledger.harm('all', () =>
        persist(lock).then(() => sleep(random.int(20, random.chance(10) ? 2 * world.options.lockDuration : 150))),
      );
      db.close();
    },
  },
  { name: 'cut connections', weight: 16, backends: SERVERS, inject: onOne(anyone, async ({ proxy }) => proxy!.cut()) },
  {
    name: 'stall connections',
    weight: 12,
    backends: SERVERS,
    inject: onOne(anyone, async ({ proxy }, world, random) => {
      proxy!.setStalled(true);
      await sleep(random.int(50, 1.5 * world.options.lockDuration));
      proxy!.setStalled(false);
    }),
  },
  {
    name: 'drop replies',
    weight: 16,
    backends: SERVERS,
    inject: onOne(anyone, async ({ proxy }, _, random) => {
      proxy!.dropReplies();
      await sleep(random.int(50, 400));
      // Otherwise the process has to find out by itself.
      if (random.chance(90)) proxy!.cut();
    }),
  },
  {
    name: 'wipe the queues',
    weight: 8,
    backends: SERVERS,
    inject: ({ server, namespace }) =>
      persist(() =>
        wipeQueues({ url: server.url, namespace }).catch((error) => {
          throw Object.assign(error, { transient: true });
        }),
      ),
  },
  { name: 'race operators', weight: 22, inject: race },
  {
    name: 'block an event loop for three locks',
    weight: 1,
    inject: async (world, random, id) =>
      launch(world, random, id, withEnd([step('blocker', { blocks: 3 * world.options.lockDuration })])),
  },
  {
    name: 'run a poison job',
    weight: 1,
    async inject(world, random, id) {
      const neighbours = ['a', 'b', 'c'].map((name) => step(name, { naps: 50 }));
      launch(world, random, id, withEnd([...neighbours, step('poison', { kills: true })]));
    },
  },
  { name: 'deploy an old Gushfile', weight: 1, inject: replaceWith(() => ({ isOld: true })) },
  {
    name: 'skew a clock by two minutes',
    weight: 1,
    // The processes that share a SQLite file share a machine, and so a clock.
    backends: SERVERS,
    inject: replaceWith((random) => ({ skew: random.pick([-120_000, 120_000]) })),
  },
];

/** One of each fault first, so that even a short run has them all, and then by weight. */
export function* deal({ backend, only }: World['options'], random: Random): Generator<Fault, never> {
  const faults = FAULTS.filter(
    ({ name, backends }) => (backends?.includes(backend) ?? true) && (only?.includes(name) ?? true),
  );
  if (faults.length === 0) throw new Error(`No such fault applies to ${backend}.`);
  yield* random.shuffle(faults);
  for (;;) yield* random.shuffle(faults.flatMap((fault) => Array<Fault>(fault.weight).fill(fault)));
}
