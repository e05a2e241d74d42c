import { Flags } from '@oclif/core';
import { GushCommand } from '../cli/command.js';
import { flowFlags, flowOptions } from '../cli/creation.js';
import { durationFlag, objectFlag, required, wholeFlag } from '../cli/inputs.js';
import { announceNew, waitFlags } from '../cli/starting.js';

export default class Enqueue extends GushCommand<typeof Enqueue> {
  static override summary = 'Start a flow of one job, and print its id.';
  static override examples = [
    `gush enqueue SendMail --params '{"user": 7}'`,
    'gush enqueue Reindex --delay 10m --retries 3',
    `gush enqueue Sync --options '{"limit": {"key": "crm", "concurrency": 1}}'`,
  ];
  static override args = { job: required('The name of a Job class that the Gushfile exports.') };
  static override flags = {
    params: objectFlag({ char: 'p', summary: "The job's params." }),
    queue: Flags.string({ char: 'q', helpValue: 'NAME', summary: 'The queue to put it on.' }),
    priority: wholeFlag({ summary: 'Lower runs first; 0 by default.' }),
    delay: durationFlag({ summary: 'Run it after this long, such as 10m.' }),
    at: Flags.string({ helpValue: 'TIME', summary: 'Run it at this ISO time.', exclusive: ['delay'] }),
    retries: wholeFlag({ min: 0, summary: 'How often to try again after a failure.' }),
    options: objectFlag({ summary: 'Any other job options, such as backoff, timeout or limit.' }),
    ...flowFlags,
    ...waitFlags,
  };

  async run(): Promise<void> {
    const { params, queue, priority, delay: wait, at: waitUntil, retries, options } = this.flags;
    const given = Object.entries({ ...flowOptions(this.flags), params, queue, priority, wait, waitUntil, retries });
    const session = await this.open({ classes: true, store: true });
    const flow = await session.gush.enqueue(this.args.job, {
      ...options,
      ...Object.fromEntries(given.filter(([, value]) => value !== undefined)),
    });
    await announceNew(session, flow, this.flags);
  }
}
