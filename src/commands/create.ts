import { GushCommand } from '../cli/command.js';
import { creationFlags, creationOptions, workflowArgs } from '../cli/creation.js';
import { print, printJson } from '../cli/output.js';
import { tellIfExisting } from '../cli/starting.js';

export default class Create extends GushCommand<typeof Create> {
  static override summary = 'Store a new flow without starting it, and print its id.';
  static override examples = [
    'gush create PublishBook book.txt',
    `gush create Resize --args '["cover.png", 640]' --globals '{"user": 7}'`,
    'gush start "$(gush create Nightly --unique --ttl 7d)"',
  ];
  static override args = workflowArgs;
  static override flags = creationFlags;

  async run(): Promise<void> {
    const session = await this.open({ classes: true, store: true });
    const flow = await session.gush.create(
      this.args.workflow,
      await creationOptions(session, this.args.arg, this.flags),
    );
    if (this.flags.json) printJson(flow);
    else print(flow.id);
    tellIfExisting(flow);
    if (flow.status === 'pending' && process.stdout.isTTY) session.suggest('Start it', 'start', flow);
  }
}
