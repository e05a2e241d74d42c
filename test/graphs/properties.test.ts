import fc from 'fast-check';
import type { Flow, Gush, JobData } from 'gush';
import { expect, test } from 'vitest';
import { onEachBackend } from '../support/backends.ts';
import { WAIT } from './helpers.ts';
import { expectAtRest, staff } from './invariants.ts';
import { model } from './model.ts';
import { FailFastPlan, nestedPlans, Plan, runs, staticPlans, type Step } from './plans.ts';

async function play(gush: Gush, workflow: typeof Plan, plan: Step[], decisions: Promise<unknown>[]) {
  const flow = await (await gush.start(workflow, { args: [plan] })).wait(WAIT);
  await Promise.all(decisions.splice(0));
  const jobs = await flow.jobs();
  await expectAtRest(gush, flow, jobs);
  return { flow, jobs };
}

function expectModel(flow: Flow, jobs: JobData[], plan: Step[]) {
  const actual = Object.fromEntries(jobs.map(({ name, state, output }) => [name, { state, output }]));
  expect({ status: flow.status, output: flow.output, jobs: actual }).toEqual(model(plan));
}

/** The steps behind a job's name, such as `s1/0/s2-1`, lead to the one that made it. */
function isUndoable(plan: Step[], { name, kind }: JobData) {
  let step = { inner: plan } as Step;
  for (const [, at] of name.matchAll(/(?:^|\/)s(\d+)/g)) step = step.inner[Number(at)]!;
  return step.undoable && kind !== 'gate' && kind !== 'map';
}

async function expectUndone(flow: Flow, jobs: JobData[], plan: Step[]) {
  const undos = new Map(jobs.filter(({ kind }) => kind === 'undo').map((undo) => [undo.parents[0]!, undo]));
  const done = jobs.filter((job) => job.kind !== 'undo' && job.state === 'succeeded' && isUndoable(plan, job));
  expect([...undos.keys()].sort()).toEqual(done.map(({ name }) => name).sort());
  const graph = await flow.graph();
  for (const { name, output } of done) {
    const undo = undos.get(name)!;
    expect(undo).toMatchObject({ state: 'succeeded', attempts: 1, output });
    const later = graph.descendants(name).filter((other) => !name.startsWith(`${other}/`) && undos.has(other));
    for (const other of later) expect(graph.ancestors(undo.name)).toContain(`${other}:undo`);
  }
}

onEachBackend((backend) => {
  async function setUp() {
    const gush = backend.gush();
    return { gush, decisions: await staff([gush, backend.gush()]) };
  }

  test.for([
    ['static', staticPlans],
    ['nested', nestedPlans(false)],
  ] as const)('random %s graphs end as the model does', async ([, plans]) => {
    const { gush, decisions } = await setUp();
    const property = fc.asyncProperty(plans, async (plan) => {
      const { flow, jobs } = await play(gush, Plan, plan, decisions);
      expectModel(flow, jobs, plan);
    });
    await fc.assert(property, runs(15));
  });

  test('random sagas and failFast graphs follow the model until a failure, then stop or undo', async () => {
    const { gush, decisions } = await setUp();
    const plans = fc.oneof(nestedPlans(true), nestedPlans(false));
    const property = fc.asyncProperty(plans, fc.constantFrom(Plan, FailFastPlan), async (plan, workflow) => {
      const { flow, jobs } = await play(gush, workflow, plan, decisions);
      if (model(plan).status === 'finished') return expectModel(flow, jobs, plan);
      expect(['failed', 'compensated']).toContain(flow.status);
      expect(jobs.find(({ name }) => name === flow.error!.job)!.state).toBe('failed');
      await expectUndone(flow, jobs, plan);
    });
    await fc.assert(property, runs(20));
  });
});
