import { Flags } from '@oclif/core';
import { GushCommand } from '../cli/command.js';
import { warnIfUnserved } from '../cli/hints.js';
import { actOnEach, bulkArgs, bulkFlags } from '../cli/selection.js';
import { FLOW_STATUSES, hasEnded } from '../engine/states.js';

export default class Cancel extends GushCommand<typeof Cancel> {
  static override summary = 'Cancel flows: running jobs are aborted, and no more start.';
  static override examples = [
    'gush cancel 3f2a9c1e',
    'gush cancel 3f2a9c1e --compensate',
    'gush cancel --status running --until 1d',
  ];
  static override args = bulkArgs;
  static override flags = {
    compensate: Flags.boolean({ summary: 'Then undo the jobs that have succeeded.' }),
    ...bulkFlags,
  };

  async run(): Promise<void> {
    const session = await this.open();
    const { first } = await actOnEach(session, this.args.id, this.flags, {
      verb: 'cancel',
      done: 'Cancelled',
      fits: FLOW_STATUSES.filter((status) => !hasEnded(status)),
      act: (flow) => flow.cancel({ compensate: this.flags.compensate }),
    });
    if (first) await warnIfUnserved(session, first);
  }
}
