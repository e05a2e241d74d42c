import type { Random } from '../random.ts';
import type { World } from '../world.ts';
import { externals } from './externals.ts';
import { graphs } from './graphs.ts';
import { locks } from './locks.ts';
import { schedule } from './schedule.ts';
import { webhooks } from './webhooks.ts';

/** One kind of work that goes on under the faults. What it needs inside the processes goes in process.js. */
export interface Scenario {
  /** Called before the processes start. */
  prepare?(): Promise<void>;
  /** Called before each fault, with the share of the run that will then be over. */
  advance?(share: number): Promise<void>;
  /** Called when the faults are over and the processes are still up: ends its work, and checks it. */
  finish(): Promise<void>;
  /** Called when the processes have ended: checks their reports, and deletes what is meant to outlive flows. */
  audit?(): Promise<void>;
}

/** Each is called before the processes start. */
export const SCENARIOS: ((world: World, random: Random) => Scenario)[] = [graphs, locks, schedule, externals, webhooks];
