import { GushCommand } from '../cli/command.js';
import { choose, several } from '../cli/inputs.js';
import { hint, paint, print, printJsonArray } from '../cli/output.js';
import { clean, number, someOf } from '../cli/text.js';
import { table } from '../cli/views/table.js';

export default class Queues extends GushCommand<typeof Queues> {
  static override summary = 'List the queues, or pause or resume some.';
  static override description =
    'No worker takes jobs from a paused queue. Jobs that are running end, and new ones wait.';
  static override examples = ['gush queues', 'gush queues pause images', 'gush queues resume images'];
  static override usage = ['queues [FLAGS]', 'queues pause|resume QUEUE... [FLAGS]'];
  static override args = { action: several('pause or resume, then the names of queues.') };

  async run(): Promise<void> {
    const [word, ...names] = this.args.action ?? [];
    const action = word === undefined ? undefined : choose(word, ['pause', 'resume'], 'action');
    if (action && names.length === 0) throw this.misuse(`Name the queue to ${action}.`);
    const { gush } = await this.open({ store: action !== undefined });
    if (action) {
      const known = new Set((await gush.queues()).map(({ name }) => name));
      for (const name of names) await gush.queue(name)[action]();
      const unknown = names.filter((name) => !known.has(name));
      if (unknown.length > 0) hint(`No job or worker has used ${someOf(unknown)} so far. Check the spelling.`);
    }
    const queues = await (action ? Promise.all(names.map((name) => gush.queue(name).stats())) : gush.queues());
    if (this.flags.json) return printJsonArray(queues);
    const rows = queues.map(({ name, paused, depth, counts, workers }) => [
      clean(name),
      paused ? paint.yellow('paused') : depth > 0 && workers === 0 ? paint.red('no worker') : paint.green('active'),
      ...[workers, depth, counts.running, counts.waiting, counts.succeeded, counts.failed].map((count) =>
        number(count ?? 0),
      ),
    ]);
    const header = ['QUEUE', 'STATE', 'WORKERS', 'ENQUEUED', 'RUNNING', 'WAITING', 'SUCCEEDED', 'FAILED'];
    print(table(rows, { header, right: [2, 3, 4, 5, 6, 7] }));
  }
}
