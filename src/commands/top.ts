import { GushCommand } from '../cli/command.js';
import { durationFlag } from '../cli/inputs.js';
import { print, printJson } from '../cli/output.js';
import { onInterrupt } from '../cli/signals.js';
import { contentOf, totalsLine } from '../cli/top/screens.js';
import { sections, table } from '../cli/views/table.js';
import { parseDuration } from '../engine/values/duration.js';

const SHORTEST_REFRESH = 100;

export default class Top extends GushCommand<typeof Top> {
  static override summary = 'Watch flows, queues and workers in the terminal, and retry what has failed.';
  static override description =
    'Arrow keys move, Enter opens a flow or job, Esc goes back, r retries the flow, f filters flows, p pauses a queue, Tab changes the view and q quits. In a pipe or with --json, it prints once and ends.';
  static override examples = ['gush top', 'gush top --refresh 5s'];
  static override flags = { refresh: durationFlag({ default: '1s', summary: 'How often to read again.' }) };
  /** Ink draws on standard output. */
  protected override readonly runsJobs = true;

  async run(): Promise<void> {
    const isLive = !this.flags.json && process.stdin.isTTY && process.stdout.isTTY;
    const { gush } = await this.open({ store: isLive });
    const stats = await gush.stats();
    if (this.flags.json) {
      const [flows, workers] = await Promise.all([gush.list(), gush.workers()]);
      return printJson({ stats, flows, workers });
    }
    if (isLive) {
      const { runTop } = await import('../cli/top/app.js');
      const interval = Math.max(SHORTEST_REFRESH, parseDuration(this.flags.refresh, '--refresh'));
      return runTop({ gush, interval }, onInterrupt());
    }
    const contents = await Promise.all((['flows', 'queues', 'workers'] as const).map((is) => contentOf(gush, { is })));
    const blocks = contents.map(({ lines, rows, ...layout }) =>
      rows.length > 0
        ? table(
            rows.map(({ cells }) => cells),
            layout,
          )
        : lines,
    );
    print(sections([totalsLine(stats)], ...blocks));
  }
}
