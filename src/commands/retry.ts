import { Flags } from '@oclif/core';
import { GushCommand } from '../cli/command.js';
import { warnIfUnserved } from '../cli/hints.js';
import { actOnEach, bulkArgs, bulkFlags } from '../cli/selection.js';

export default class Retry extends GushCommand<typeof Retry> {
  static override summary = 'Run the failed, blocked and cancelled jobs of flows again.';
  static override description = 'Filters that name no status take failed flows only.';
  static override aliases = ['continue'];
  static override examples = [
    'gush retry 3f2a9c1e',
    'gush retry 3f2a9c1e --from IndexBook',
    'gush retry --status failed --since 2h --dry-run',
  ];
  static override args = bulkArgs;
  static override flags = {
    from: Flags.string({
      helpValue: 'JOB',
      summary: 'Run this job and its descendants again, even if they succeeded.',
    }),
    ...bulkFlags,
  };

  async run(): Promise<void> {
    const session = await this.open();
    const { first } = await actOnEach(session, this.args.id, this.flags, {
      verb: 'retry',
      done: 'Retrying',
      fits: ['failed'],
      act: (flow) => flow.retry({ from: this.flags.from }),
    });
    if (first) await warnIfUnserved(session, first);
  }
}
