import { once } from 'node:events';
import { Flags } from '@oclif/core';
import { GushCommand } from '../cli/command.js';
import { UsageError } from '../cli/failure.js';
import { concurrencyFlag } from '../cli/inputs.js';
import { printEvent } from '../cli/logging.js';
import { metricsFlags, serveMetrics } from '../cli/serving.js';
import { onInterrupt } from '../cli/signals.js';

export default class Worker extends GushCommand<typeof Worker> {
  static override summary = 'Run jobs until told to stop.';
  static override description =
    'SIGTERM or Ctrl-C lets running jobs end, for up to the shutdownGrace setting, and hands the rest back. A second signal exits at once. The log goes to standard error: readable on a terminal, JSON in a pipe.';
  static override examples = [
    'gush worker',
    'gush worker -q images -q search -c 20',
    'gush worker --verbose --url redis://localhost',
  ];
  static override flags = {
    queue: Flags.string({
      char: 'q',
      multiple: true,
      helpValue: 'NAME',
      summary: 'A queue to serve; repeatable. The default is every queue, new ones too.',
    }),
    concurrency: concurrencyFlag,
    autoscale: Flags.custom<{ min: number; max: number }>({
      helpValue: 'MIN:MAX',
      exclusive: ['concurrency'],
      summary: "Have the concurrency follow the queues' depth, within these bounds.",
      async parse(text) {
        const [min = 0, max = 0] = /^\d+:\d+$/.test(text) ? text.split(':').map(Number) : [];
        if (min >= 1 && max >= min) return { min, max };
        throw new UsageError('--autoscale must be two rising whole numbers from 1, such as 2:32.');
      },
    })(),
    ...metricsFlags,
    verbose: Flags.boolean({ char: 'v', summary: 'Print every event; with --json, one object a line.' }),
  };
  protected override readonly runsJobs = true;

  async run(): Promise<void> {
    const { queue: queues, concurrency, autoscale, verbose, json } = this.flags;
    const { gush } = await this.open({ classes: true, store: true });
    gush.override({ logger: gush.runtime.config.logger ?? 'info' });
    if (verbose) gush.on('*', (event) => printEvent(event, json));
    const signal = onInterrupt(() => gush.runtime.logger.info({}, 'worker closing; a second signal exits at once'));
    const interrupted = once(signal, 'abort');
    // Signal handlers alone do not keep Node running.
    setInterval(() => {}, 60_000);
    const metrics = await serveMetrics(gush, this.flags);
    const worker = (metrics.worker = await gush.worker({ queues, concurrency, autoscale }));
    await interrupted;
    await worker.close();
  }
}
