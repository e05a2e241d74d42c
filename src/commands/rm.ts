import { Flags } from '@oclif/core';
import { GushCommand } from '../cli/command.js';
import { actOnEach, bulkArgs, bulkFlags } from '../cli/selection.js';
import { FLOW_STATUSES, hasEnded } from '../engine/states.js';

export default class Rm extends GushCommand<typeof Rm> {
  static override summary = 'Delete flows, with their jobs and logs.';
  static override examples = [
    'gush rm 3f2a9c1e',
    'gush rm 3f2a9c1e --force',
    'gush rm --status finished --until 30d --dry-run',
  ];
  static override args = bulkArgs;
  static override flags = {
    force: Flags.boolean({ summary: 'Also delete a flow that has started and not ended, cancelling it first.' }),
    ...bulkFlags,
  };

  async run(): Promise<void> {
    const { force } = this.flags;
    await actOnEach(await this.open(), this.args.id, this.flags, {
      verb: 'delete',
      done: 'Deleted',
      fits: FLOW_STATUSES.filter((status) => force || status === 'pending' || hasEnded(status)),
      act: (flow) => flow.destroy({ force }),
    });
  }
}
