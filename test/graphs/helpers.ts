import { type Flow, type Gush, Job, type JobData, type Workflow } from 'gush';
import { expect } from 'vitest';
import { untilAborted, workflowOf } from '../library/helpers.ts';
import { memoryGush } from '../support/backends.ts';

export const WAIT = { timeout: '30s' };

export class Ok extends Job<{ value?: unknown }> {
  perform() {
    return this.params.value === undefined ? this.name : this.params.value;
  }
}

export class Boom extends Job {
  perform() {
    throw new Error(`${this.name} broke`);
  }
}

/** Fails until its flow is retried. */
export class Once extends Job {
  perform() {
    if (this.attempt === 1) throw new Error(`${this.name} broke`);
    return this.name;
  }
}

export class Skip extends Job {
  perform() {
    return this.skip('nothing to do');
  }
}

/** Runs until it is told to stop. */
export class Hang extends Job {
  perform() {
    return untilAborted(this);
  }
}

/** A workflow class with this `configure` and these static members. */
export function workflow(configure: (w: Workflow, ...args: any[]) => unknown, statics: object = {}) {
  return Object.assign(workflowOf(configure), statics);
}

export { jobOf as job } from '../library/helpers.ts';

export async function begin(made: ReturnType<typeof workflow>, gush: Gush = memoryGush(), concurrency = 5) {
  const flow = await gush.start(made);
  await gush.worker({ concurrency });
  return flow;
}

export async function finish(...given: Parameters<typeof begin>) {
  return (await begin(...given)).wait(WAIT);
}

export async function byName<Field extends keyof JobData>(flow: Flow, field: Field) {
  return Object.fromEntries((await flow.jobs()).map((data) => [data.name, data[field]]));
}

export const states = (flow: Flow) => byName(flow, 'state');

export async function until(flow: Flow, expected: Record<string, string>) {
  await expect.poll(() => states(flow), { timeout: 30_000, interval: 10 }).toMatchObject(expected);
}
