/** Random graphs as plain data, and the classes that run them. */
import { createHash } from 'node:crypto';
import fc from 'fast-check';
import { Job, type Ref, type When, Workflow } from 'gush';

export type Fate = 'succeed' | 'flake' | 'fail' | 'skip' | 'decline';

export interface Step {
  kind: 'job' | 'task' | 'gate' | 'map' | 'workflow' | 'expand' | 'workflows' | 'sequential' | 'concurrent';
  /** Earlier steps, by position. */
  after: number[];
  when: When;
  optional: boolean;
  fate: Fate;
  queue: string;
  priority: number;
  /** Takes its first parent's output as a param. */
  piped: boolean;
  undoable: boolean;
  /** The items of a map, or the jobs of a block. */
  parts: Fate[];
  concurrency?: number;
  tolerate?: number;
  inner: Step[];
}

export const digest = (...parts: unknown[]) =>
  createHash('sha1').update(JSON.stringify(parts)).digest('hex').slice(0, 8);

function play(job: Job<any, any>, fate: Fate, piped: unknown) {
  if (fate === 'fail' || (fate === 'flake' && job.attempt === 1)) throw new Error(`${job.name} broke`);
  if (fate === 'skip' || fate === 'decline') return job.skip();
  const inputs = job.payloads.map(({ id, state, output }) => [id, state, output]);
  return digest(job.name, piped ?? null, inputs);
}

export class Play extends Job<{ fate?: Fate; piped?: unknown }, Fate> {
  static options = { retries: 1, backoff: '1ms' };
  shouldRun() {
    return (this.params.fate ?? this.item) !== 'decline';
  }
  perform() {
    return play(this, this.params.fate ?? this.item, this.params.piped);
  }
}

export class Undo extends Job {
  perform() {
    return this.payloads[0]!.output;
  }
}

export class Expand extends Job<{ steps: any }> {
  perform() {
    return this.expand(Plan, { args: [this.params.steps] });
  }
}

export class Plan extends Workflow {
  configure(steps: Step[]) {
    const refs: Ref[] = [];
    for (const step of steps) refs.push(this.#add(step, `s${refs.length}`, refs));
  }

  asTask(fate: Fate, piped: unknown) {
    return play(this.job, fate, piped);
  }

  #add(step: Step, name: string, refs: Ref[]): Ref {
    const { kind, fate, when, optional, queue, priority, parts, inner, concurrency, tolerate } = step;
    const after = step.after.map((at) => refs[at]!);
    const piped = step.piped ? after[0] : null;
    const shared = { after, when, optional, queue, priority, compensate: step.undoable ? Undo : undefined };
    const options = { ...shared, name };
    const { asTask } = this as any;
    if (kind === 'job') return this.run(Play, { ...options, params: { fate, piped } });
    if (kind === 'task') return this.task(asTask, { ...options, retries: 1, backoff: '1ms', args: [fate, piped] });
    if (kind === 'workflow') return this.run(Plan, { ...options, args: [inner] });
    if (kind === 'expand') return this.run(Expand, { ...options, params: { steps: inner } });
    if (kind === 'map') return this.map(Play, { ...options, over: parts, params: { piped }, concurrency, tolerate });
    if (kind === 'workflows') return this.map(Plan, { ...options, over: [inner, inner], concurrency, tolerate });
    if (kind === 'gate')
      return this.gate(`${name}-${fate}`, { after, when, optional, onReject: fate === 'fail' ? 'fail' : 'skip' });
    return this[kind](() => {
      parts.forEach((part, at) => this.run(Play, { name: `${name}-${at}`, params: { fate: part } }));
    }, shared);
  }
}

export class FailFastPlan extends Plan {
  static failFast = true;
}

export const CLASSES = [Play, Undo, Expand, Plan, FailFastPlan];

const weighted = <const T>(...choices: [T, number][]) =>
  fc.oneof(...choices.map(([value, weight]) => ({ arbitrary: fc.constant(value), weight })));

const fates = weighted<Fate>(['succeed', 16], ['flake', 2], ['fail', 2], ['skip', 1], ['decline', 1]);

const LEAVES = ['job', 'job', 'job', 'task', 'gate', 'map', 'sequential', 'concurrent'] as const;

function stepsOf(kinds: readonly Step['kind'][], inner: fc.Arbitrary<Step[]>, most: number, isSaga: boolean) {
  const step = fc.record({
    kind: fc.constantFrom(...kinds),
    after: fc.array(fc.nat(100), { maxLength: 3 }),
    when: weighted<When>(['succeeded', 5], ['noneFailed', 2], ['any', 1], ['failed', 1], ['always', 2]),
    optional: weighted([false, 4], [true, 1]),
    fate: fates,
    queue: fc.constantFrom('gush', 'gush', 'other', 'third'),
    priority: fc.constantFrom(0, 0, -1, 5),
    piped: fc.boolean(),
    undoable: isSaga ? fc.boolean() : fc.constant(false),
    parts: fc.array(fates, { maxLength: 4 }),
    concurrency: fc.constantFrom(undefined, 1, 2),
    tolerate: fc.constantFrom(undefined, 0, 1),
    inner,
  });
  return fc.array(step, { maxLength: most, size: 'max' }).map((steps) =>
    steps.map((given, at): Step => {
      const after = at === 0 ? [] : [...new Set(given.after.map((pick) => pick % at))];
      const isRoot = after.length === 0;
      // A root block has a job, so that whatever comes after it has a parent for its `when`.
      const isEmptyRoot = isRoot && given.parts.length === 0 && ['sequential', 'concurrent'].includes(given.kind);
      return {
        ...given,
        after,
        when: isRoot ? 'succeeded' : given.when,
        piped: given.piped && !isRoot,
        parts: isEmptyRoot ? [given.fate] : given.parts,
        inner: ['workflow', 'expand', 'workflows'].includes(given.kind) ? given.inner : [],
      };
    }),
  );
}

export const staticPlans = stepsOf(['job'], fc.constant([]), 40, false);

export function nestedPlans(isSaga: boolean, depth = 2): fc.Arbitrary<Step[]> {
  if (depth === 0) return stepsOf(LEAVES, fc.constant([]), 3, isSaga);
  const kinds = [...LEAVES, 'workflow', 'expand', 'workflows'] as const;
  return stepsOf(kinds, nestedPlans(isSaga, depth - 1), 1 + depth * 3, isSaga);
}

/** GUSH_TEST_RUNS and GUSH_TEST_SEED search further than the suite does. */
export function runs(numRuns: number) {
  const { GUSH_TEST_RUNS = numRuns, GUSH_TEST_SEED = 5 } = process.env;
  return { numRuns: Number(GUSH_TEST_RUNS), seed: Number(GUSH_TEST_SEED), endOnFailure: true };
}
