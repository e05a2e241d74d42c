import { GushCommand } from '../cli/command.js';
import { creationFlags, creationOptions, workflowArgs } from '../cli/creation.js';
import { conclude, follow } from '../cli/follow.js';
import { concurrencyFlag, required } from '../cli/inputs.js';
import { logBesideView } from '../cli/logging.js';
import { hint, tell } from '../cli/output.js';
import { onInterrupt } from '../cli/signals.js';
import { flowNamed } from '../cli/subject.js';
import { titleOf } from '../cli/views/states.js';
import { hasEnded } from '../engine/states.js';

export default class Run extends GushCommand<typeof Run> {
  static override summary = 'Run one flow to its end in this process, with a live view.';
  static override description =
    "It needs no worker, and takes no other flow's jobs. On a terminal it asks about each gate that opens. Ctrl-C stops the flow; running its id resumes it, also after a crash.";
  static override examples = [
    'gush run PublishBook book.txt',
    'gush run PublishBook book.txt -c 20 --json',
    'gush run 3f2a9c1e',
  ];
  static override usage = 'run WORKFLOW|ID [ARG...] [FLAGS]';
  static override args = {
    ...workflowArgs,
    workflow: required('The name of a workflow, or the id of a flow to resume.'),
  };
  static override flags = { ...creationFlags, concurrency: concurrencyFlag };
  protected override readonly runsJobs = true;

  async run(): Promise<void> {
    const { args, flags } = this;
    const session = await this.open({ classes: true, store: true });
    const { gush } = session;
    logBesideView(gush);
    const options = await creationOptions(session, args.arg, flags);
    const flow =
      (await flowNamed(session, args.workflow, Object.values(options))) ?? (await gush.create(args.workflow, options));
    if (hasEnded(flow.status)) hint('This flow has ended already, so nothing runs.');
    else if (!process.stderr.isTTY) tell(`Running ${titleOf(flow)}`);
    const signal = onInterrupt(() =>
      tell('Stopping once the running jobs have ended. Press Ctrl-C again to quit now.'),
    );
    // Until its worker has started, a look would report that the flow has none.
    const from = new Promise<void>((resolve) => {
      const off = gush.on('worker.started', () => {
        off();
        resolve();
      });
    });
    try {
      await follow(session, flow, () => gush.run(flow, { concurrency: flags.concurrency, signal }), {
        asks: true,
        from,
      });
    } catch (error) {
      // A flow that was refused its start, as by --unique, would only be litter.
      if (flow.created && flow.status === 'pending') await flow.destroy().catch(() => {});
      throw error;
    }
    await conclude(session, flow, { resumeWith: 'run' });
  }
}
