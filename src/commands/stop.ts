import { GushCommand } from '../cli/command.js';
import { actOnEach, bulkArgs, bulkFlags } from '../cli/selection.js';

export default class Stop extends GushCommand<typeof Stop> {
  static override summary = 'Stop flows: running jobs end, and no more start.';
  static override examples = ['gush stop 3f2a9c1e', 'gush stop --name PublishBook --dry-run'];
  static override args = bulkArgs;
  static override flags = bulkFlags;

  async run(): Promise<void> {
    const session = await this.open();
    const { count, first } = await actOnEach(session, this.args.id, this.flags, {
      verb: 'stop',
      done: 'Stopped',
      fits: ['running', 'compensating'],
      act: (flow) => flow.stop(),
    });
    if (count === 1) session.suggest('Resume it', 'start', first!);
  }
}
