import { GushCommand } from '../cli/command.js';
import { print, printJsonArray } from '../cli/output.js';
import { clean, moment, shortId, someOf } from '../cli/text.js';
import { table } from '../cli/views/table.js';

export default class Workers extends GushCommand<typeof Workers> {
  static override summary = 'List the live workers and what they are running.';
  static override examples = ['gush workers', 'gush workers --json'];

  async run(): Promise<void> {
    const session = await this.open();
    const workers = await session.gush.workers();
    if (this.flags.json) return printJsonArray(workers);
    if (workers.length === 0) return session.suggest('No worker is running. Start one', 'worker');
    const rows = workers.map(({ host, pid, queues, flowId: only, running, concurrency, startedAt }) => [
      clean(`${host}:${pid}`),
      only === null ? (queues ? someOf(queues) : 'all') : `run of ${shortId(only)}`,
      `${running.length}/${concurrency}`,
      moment(startedAt),
      someOf(running.map(({ job }) => job)),
    ]);
    print(table(rows, { header: ['WORKER', 'QUEUES', 'BUSY', 'STARTED', 'RUNNING'], right: [2] }));
  }
}
