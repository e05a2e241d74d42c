/** Random graphs, as data that the Gushfile builds and the model predicts. */
import type { JobOptions } from 'gush';
import type { Random } from './random.ts';

export const QUEUES = ['gush', 'second', 'third'];
/** How many jobs may hold one limit key at a time, over all flows. */
export const LIMIT = 2;

export interface Params {
  /** This many attempts throw, or wait for their timeout. */
  fails?: number;
  hangs?: number;
  /** Milliseconds. */
  naps?: number;
  blocks?: number;
  kills?: boolean;
  /** The key of its limit, for the ledger. */
  key?: string;
}

export interface PlanNode {
  kind: 'step' | 'new' | 'map' | 'workflow' | 'gate';
  name: string;
  after: string[];
  options: JobOptions & { params?: Params; concurrency?: number };
  items?: number;
  inner?: Plan;
  isUndone?: boolean;
}

/** Parents come before their children, and the last job comes after all others. */
export type Plan = PlanNode[];

/** `sound` graphs have no job that fails for good, so they end the same way however operators interfere. */
export type Flavour = 'any' | 'sound' | 'saga';

export function step(name: string, params: Params = {}, after: string[] = []): PlanNode {
  return { kind: 'step', name, after, options: { params } };
}

export function withEnd(nodes: PlanNode[]): Plan {
  const sinks = nodes.map(({ name }) => name).filter((name) => !nodes.some(({ after }) => after.includes(name)));
  return [...nodes, step('end', {}, sinks)];
}

export function sizeOf(plan: Plan): number {
  return plan.reduce((sum, { items = 0, inner = [] }) => sum + 1 + items + sizeOf(inner), 0);
}

export function randomPlan(random: Random, flavour: Flavour, depth = 0): Plan {
  const nodes: PlanNode[] = [];
  for (let at = 0, count = random.int(2, depth > 0 ? 5 : 20); at < count; at++) {
    const parents = Array.from({ length: Math.min(at, random.int(0, 3)) }, () => random.pick(nodes).name);
    const node = step(`n${at}`, {}, [...new Set(parents)]);
    if (random.chance(12)) node.options.queue = random.pick(QUEUES);
    // None below the default, which would starve for as long as the workers have a backlog.
    if (random.chance(3)) node.options.priority = -1;
    if (random.chance(10)) makeMap(random, node);
    else if (flavour !== 'saga') vary(random, node, flavour, depth);
    node.isUndone = flavour === 'saga';
    nodes.push(node);
  }
  const plan = withEnd(nodes);
  const steps = plan.filter(({ kind }) => kind === 'step');
  const failsForGood = flavour !== 'sound' && random.chance(flavour === 'saga' ? 80 : 10);
  if (failsForGood) random.pick(steps).options = { params: { fails: 99 }, retries: 1, backoff: '5ms' };
  return plan;
}

function makeMap(random: Random, node: PlanNode) {
  node.kind = 'map';
  node.items = random.chance(20) ? random.int(50, 500) : random.int(0, 20);
  if (random.chance(node.items > 20 ? 5 : 30)) node.options.concurrency = random.int(4, 16);
}

function vary(random: Random, node: PlanNode, flavour: Flavour, depth: number) {
  const { options } = node;
  const roll = random.int(1, 100);
  if (roll <= 6 && depth < 2)
    Object.assign(node, { kind: 'workflow', options: {}, inner: randomPlan(random, flavour, depth + 1) });
  else if (roll <= 8 && depth === 0) node.kind = 'gate';
  else if (roll <= 11 && depth === 0) node.kind = 'new';
  else if (roll <= 16) {
    // No retry is to spare, so a fault that cost one would fail the job.
    const fails = random.int(1, 2);
    Object.assign(options, { params: { fails }, retries: fails, backoff: '10ms' });
  } else if (roll <= 18) {
    // Retries to spare, since a worker that is frozen or blocked runs past any timeout.
    Object.assign(options, { params: { hangs: 1 }, timeout: '100ms', retries: 20, backoff: '10ms' });
  } else if (roll <= 23) options.wait = `${random.int(1, 200)}ms`;
  else if (roll <= 27) {
    const rate = random.chance(20) ? { rate: { max: 20, per: '200ms' } } : {};
    const key = `k${random.int(1, 4)}`;
    Object.assign(options, { params: { naps: 10, key }, limit: { key, concurrency: LIMIT, ...rate } });
  } else if (roll <= 37) options.params = { naps: random.int(1, 60) };
  else if (roll <= 42 && flavour === 'any' && node.after.length > 0) options.when = 'always';
}
