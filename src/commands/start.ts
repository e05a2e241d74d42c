import { GushCommand } from '../cli/command.js';
import { flowId, several } from '../cli/inputs.js';
import { announce, waitFlags } from '../cli/starting.js';
import { titleOf } from '../cli/views/states.js';

export default class Start extends GushCommand<typeof Start> {
  static override summary = 'Start a flow, or resume a stopped one.';
  static override description =
    'Workers run its jobs. With JOBs, only those and their descendants run, and what else has not run is skipped.';
  static override examples = ['gush start 3f2a9c1e', 'gush start 3f2a9c1e --wait', 'gush start 3f2a9c1e IndexBook'];
  static override args = { id: flowId(), job: several('The names of the jobs to start at.') };
  static override flags = waitFlags;

  async run(): Promise<void> {
    const session = await this.open();
    const flow = await session.find(this.args.id);
    const { status } = flow;
    await flow.start({ jobs: this.args.job });
    const verb = status === 'pending' ? 'Started' : status === 'stopped' ? 'Resumed' : 'Already running:';
    await announce(session, flow, `${verb} ${titleOf(flow)}`, this.flags);
  }
}
