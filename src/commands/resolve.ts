import { Flags } from '@oclif/core';
import { GushCommand } from '../cli/command.js';
import { flowId, jsonFlag, required } from '../cli/inputs.js';
import { announce } from '../cli/starting.js';
import { clean } from '../cli/text.js';
import { titleOf } from '../cli/views/states.js';

export default class Resolve extends GushCommand<typeof Resolve> {
  static override summary = 'Settle a job by hand, and let its flow go on.';
  static override description = 'The job records who resolved it, and when.';
  static override examples = [
    `gush resolve 3f2a9c1e FetchBook --output '{"pages": []}'`,
    'gush resolve 3f2a9c1e Notify --skip',
  ];
  static override args = { id: flowId(), job: required('The name of the job.') };
  static override flags = {
    output: jsonFlag({ summary: 'Make it succeed with this output.' }),
    skip: Flags.boolean({ summary: 'Skip it.' }),
    by: Flags.string({ helpValue: 'NAME', summary: 'Who resolves it. The default is user@host.' }),
  };

  async run(): Promise<void> {
    const { output, skip, by } = this.flags;
    if (!output === !skip) throw this.misuse('Give either --output or --skip.');
    const session = await this.open();
    const flow = await session.find(this.args.id);
    await flow.resolve(this.args.job, output ? { output: output.value, by } : { skip: true, by });
    await announce(session, flow, `Resolved ${clean(this.args.job)} of ${titleOf(flow)}`);
  }
}
