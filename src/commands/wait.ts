import { GushCommand } from '../cli/command.js';
import { awaitEnd } from '../cli/follow.js';
import { durationFlag, flowId } from '../cli/inputs.js';

export default class Wait extends GushCommand<typeof Wait> {
  static override summary = 'Wait for a flow to end, and exit with 1 unless it finishes.';
  static override description =
    'It also returns, with 1, if the flow is stopped. Ctrl-C ends the waiting, not the flow.';
  static override examples = ['gush wait 3f2a9c1e', 'gush wait 3f2a9c1e --timeout 10m --json'];
  static override args = { id: flowId() };
  static override flags = {
    timeout: durationFlag({ summary: 'Give up after this long, such as 30s. The flow goes on.' }),
  };

  async run(): Promise<void> {
    const session = await this.open();
    await awaitEnd(session, await session.find(this.args.id), this.flags.timeout);
  }
}
