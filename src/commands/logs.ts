import { setTimeout as sleep } from 'node:timers/promises';
import { Flags } from '@oclif/core';
import { GushCommand } from '../cli/command.js';
import { flowId, optional } from '../cli/inputs.js';
import { hint, print, printJsonArray, readerLeft, toJson } from '../cli/output.js';
import { logLines } from '../cli/views/job.js';
import { hasEnded } from '../engine/states.js';

const POLL_INTERVAL = 500;
/** Finding the jobs that have logged reads them all, so a big flow is looked at less often. */
const JOBS_PER_MILLISECOND = 10;

export default class Logs extends GushCommand<typeof Logs> {
  static override summary = "Print what a flow's jobs have logged with this.log().";
  static override examples = ['gush logs 3f2a9c1e', 'gush logs 3f2a9c1e FetchBook -F'];
  static override args = { id: flowId(), job: optional('Only the lines of this job.') };
  static override flags = {
    follow: Flags.boolean({ char: 'F', summary: 'Go on until the flow ends; with --json, one object a line.' }),
  };

  async run(): Promise<void> {
    const { job } = this.args;
    const { json } = this.flags;
    const flow = await (await this.open()).find(this.args.id);
    if (json && !this.flags.follow) return printJsonArray(await flow.logs({ job }));
    const after = new Map<string, number>();
    while (!readerLeft.aborted) {
      const isLast = !this.flags.follow || hasEnded(flow.status);
      const lines = await flow.logs({ job, after });
      for (const line of lines) after.set(line.job, Math.max(line.line, after.get(line.job) ?? 0));
      if (lines.length > 0) print(lines.flatMap((line) => (json ? toJson(line) : logLines(line, job === undefined))));
      if (isLast) break;
      await sleep(Math.max(POLL_INTERVAL, job === undefined ? flow.counts.total / JOBS_PER_MILLISECOND : 0));
      await flow.reload();
    }
    if (after.size === 0) hint('Nothing has been logged.');
  }
}
