import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Job, Workflow } from 'gush';
import { blockFor, die, report, trueTime } from '../support/parent.js';

/** Reports that it runs, does what its params say, and sums its parents' numbers onto its own. */
export class Probe extends Job {
  async perform() {
    const { folder, waitsFor, blocksFor, blocksMs, kills, hangs } = this.params;
    const isReleased = (name) => name === undefined || existsSync(join(folder, name));
    report('ran', { job: this.name, attempt: this.attempt, at: trueTime() });
    if (kills) die();
    if (blocksMs) blockFor(blocksMs);
    while (!isReleased(blocksFor)) blockFor(10);
    if (waitsFor) this.signal.onabort = () => report('aborted', { job: this.name, reason: this.signal.reason.name });
    while (!isReleased(waitsFor)) await sleep(10, undefined, { ref: false, signal: hangs ? undefined : this.signal });
    const parents = this.payloads.flatMap(({ output }) => output);
    return { sum: parents.reduce((sum, parent) => sum + parent.sum, 1), pid: process.pid };
  }
}

/** A class that a worker with an older Gushfile lacks. */
export class Novelty extends Probe {}

/** Its argument gives the options of each job by name. */
export class Graph extends Workflow {
  configure(jobs) {
    for (const [name, { isNovel, ...options }] of Object.entries(jobs)) {
      this[options.over ? 'map' : 'run'](isNovel ? Novelty : Probe, { name, ...options });
    }
  }
}
