import { Job, type MsgpackValue, Workflow } from 'gush';

declare module 'gush' {
  interface Serialization {
    keeps: MsgpackValue;
  }
}

class Measure extends Job<{ since: Date }> {
  perform() {
    return { since: this.params.since, sizes: new Map([['a', 1n]]) };
  }
}

export class Report extends Job {
  perform() {
    return this.outputOf(Measure) satisfies { since: Date; sizes: Map<string, bigint> };
  }
}

export class Twice extends Workflow {
  configure() {
    const first = this.run(Measure, { params: { since: new Date() } });
    this.run(Measure, { params: { since: first.pick('since') } });
    // @ts-expect-error -- an optional field may be undefined
    this.run(Measure, { params: { since: first.pick('since', { optional: true }) } });
  }
}
