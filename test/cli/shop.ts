import { project, type RunOptions } from '../support/cli.ts';

/** `Hold` runs until the file `go` exists, and `Flaky` fails until `fixed` does. */
export const GUSHFILE = `
import { existsSync, writeFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { Gush, Job, Workflow } from 'gush';

export class Echo extends Job {
  perform() {
    console.log('printed by ' + this.name);
    this.log('logged by ' + this.name);
    this.setProperties({ order: { total: this.params.total ?? 0 } });
    return this.params.value ?? null;
  }
}
export class Nop extends Job { perform() { return 1; } }
export class Flaky extends Job {
  perform() {
    if (!existsSync('fixed')) throw new Error(this.params.message ?? 'not fixed yet');
    return 'mended';
  }
}
export class Hold extends Job {
  async perform() {
    console.log('holding');
    this.log('holding');
    while (!existsSync('go')) await sleep(20);
    this.log('released');
  }
}
export class Undo extends Job { perform() { writeFileSync('undone', ''); } }

export class Say extends Workflow {
  configure(...words) { return this.run(Echo, { params: { value: words } }); }
}
export class Steps extends Workflow {
  configure(message) {
    const first = this.run(Echo);
    this.run(Nop, { after: this.run(Flaky, { after: first, params: { message }, queue: 'risky' }) });
  }
}
export class Held extends Workflow {
  configure() { this.run(Nop, { after: this.run(Hold) }); }
}
export class Gated extends Workflow {
  configure() { return this.gate('Release', { after: this.run(Echo, { compensate: Undo }) }); }
}
export class Many extends Workflow {
  configure(count) {
    this.run(Echo, { after: this.map(Flaky, { over: Array.from({ length: +count }, (_, at) => at) }) });
  }
}
export class Fan extends Workflow {
  configure(count) { this.run(Echo, { after: Array.from({ length: +count }, () => this.run(Nop)) }); }
}
`;

export const shop = (more = '', env?: RunOptions['env']) => project({ 'Gushfile.ts': GUSHFILE + more }, env);

export const statesOf = (flow: { jobs: { name: string; state: string }[] }) =>
  Object.fromEntries(flow.jobs.map(({ name, state }) => [name, state]));

export const UUID = /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/;
