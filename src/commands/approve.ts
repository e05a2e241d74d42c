import { GushCommand } from '../cli/command.js';
import { decide, gateArgs, gateFlags } from '../cli/gates.js';

export default class Approve extends GushCommand<typeof Approve> {
  static override summary = 'Approve a gate, so that its flow goes on.';
  static override description = 'The gate records who decided, and when. A decision may come before the gate opens.';
  static override examples = [
    'gush approve 3f2a9c1e Release',
    `gush approve 3f2a9c1e Release --data '{"channel": "beta"}'`,
  ];
  static override args = gateArgs;
  static override flags = gateFlags;

  async run(): Promise<void> {
    await decide(await this.open(), 'approve', this.args, this.flags);
  }
}
