import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { Job, Workflow } from 'gush';
import { blockFor, die, report, trueTime } from '../support/parent.js';
import { digest, pluck } from './digest.js';

/** Its `value` is the same in every run, its `nonce` never is, and `saw` tells which results of its parents it got. */
export class Step extends Job {
  async perform() {
    const { workflowId: flow, name, attempt } = this;
    const { fails = 0, hangs = 0, naps, blocks, kills } = this.params;
    const from = trueTime();
    report(kills ? 'poisoned' : 'ran', { job: `${flow} ${name}` });
    if (kills) die();
    if (blocks) blockFor(blocks);
    if (naps) await sleep(naps);
    if (attempt <= hangs) await once(this.signal, 'abort');
    if (attempt <= fails) throw new Error('As planned.');
    const inputs = this.payloads.map(({ output }) => output);
    return {
      id: `${flow} ${name} ${this.idempotencyKey.slice(0, 8)}`,
      nonce: randomUUID().slice(0, 13),
      value: digest(name, pluck(inputs, 'value')),
      saw: digest(pluck(inputs, 'nonce')),
      from,
      to: trueTime(),
    };
  }
}

export class Undo extends Step {}

/** A worker keeps and parcels jobs by how long their class takes, so slow jobs have a class of their own. */
export class Slow extends Step {}

/** The class that the old Gushfile lacks. */
export class NewStep extends Step {}

/** Builds the graph that plans.ts describes. */
export class Planned extends Workflow {
  configure(plan) {
    return plan.map((node) => this.#add(node)).at(-1);
  }

  #add({ kind, name, after, options, items, inner, isUndone }) {
    const all = { name, after, ...options, ...(isUndone && { compensate: Undo }) };
    if (kind === 'gate') return this.gate(name, { after });
    if (kind === 'map') return this.map(Step, { ...all, over: Array.from({ length: items }, (_, at) => at) });
    if (kind === 'workflow') return this.run(Planned, { ...all, args: [inner] });
    const { naps, hangs } = options.params ?? {};
    return this.run(kind === 'new' ? NewStep : (naps ?? hangs) ? Slow : Step, all);
  }
}

export class Tick extends Workflow {
  configure() {
    this.run(Step);
  }
}

/** Each step adds one to the count of the step before. */
export class Outsourced extends Workflow {
  configure() {
    const options = { queue: 'outsourced', retries: 1, backoff: '10ms' };
    let count = 0;
    for (const name of ['first', 'flaky', 'last'])
      count = this.external({ ...options, name, data: { flow: this.id, count } });
  }
}
