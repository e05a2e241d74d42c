import { GushCommand } from '../cli/command.js';
import { decide, gateArgs, gateFlags } from '../cli/gates.js';

export default class Reject extends GushCommand<typeof Reject> {
  static override summary = 'Reject a gate, which fails it or skips it.';
  static override description = "It is skipped if it has onReject: 'skip'. The gate records who decided, and when.";
  static override examples = ['gush reject 3f2a9c1e Release --reason "The index is empty"'];
  static override args = gateArgs;
  static override flags = gateFlags;

  async run(): Promise<void> {
    await decide(await this.open(), 'reject', this.args, this.flags);
  }
}
