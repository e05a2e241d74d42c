import { GushCommand } from '../cli/command.js';
import { creationFlags, creationOptions, workflowArgs } from '../cli/creation.js';
import { announceNew, waitFlags } from '../cli/starting.js';

export default class CreateAndStart extends GushCommand<typeof CreateAndStart> {
  static override summary = 'Store a new flow, start it, and print its id.';
  static override aliases = ['create-and-start'];
  static override examples = [
    'gush create_and_start PublishBook book.txt',
    'gush create_and_start Nightly --unique --wait',
  ];
  static override args = workflowArgs;
  static override flags = { ...creationFlags, ...waitFlags };

  async run(): Promise<void> {
    const session = await this.open({ classes: true, store: true });
    const options = await creationOptions(session, this.args.arg, this.flags);
    await announceNew(session, await session.gush.start(this.args.workflow, options), this.flags);
  }
}
