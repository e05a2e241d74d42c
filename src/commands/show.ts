import { Flags } from '@oclif/core';
import { GushCommand } from '../cli/command.js';
import { follow } from '../cli/follow.js';
import { choicesFlag, flowId, optional } from '../cli/inputs.js';
import { print, printJson } from '../cli/output.js';
import { reportFlow } from '../cli/report.js';
import { jobView } from '../cli/views/job.js';
import { JOB_STATES, type JobState } from '../engine/states.js';

/** `finished` is the Ruby gem's word for a job that has run. */
const statesNamed = (word: JobState | 'all' | 'finished'): JobState[] =>
  word === 'all' ? [] : word === 'finished' ? ['succeeded', 'failed'] : [word];

export default class Show extends GushCommand<typeof Show> {
  static override summary = 'Show a flow and its jobs, or one job in full.';
  static override description =
    'It says why each unfinished job waits, folds maps and wide fans, groups equal errors, and marks the critical path of a finished flow. Of a flow with thousands of jobs it reads a sample; --jobs and --json give them all.';
  static override examples = [
    'gush show 3f2a9c1e',
    'gush show 3f2a9c1e FetchBook',
    'gush show 3f2a9c1e --jobs failed',
    'gush show 3f2a9c1e --watch',
  ];
  static override args = { id: flowId(), job: optional('The name of one of its jobs.') };
  static override flags = {
    jobs: choicesFlag('state', ['all', ...JOB_STATES, 'finished'], 'List the jobs in this state, unfolded'),
    'skip-overview': Flags.boolean({ summary: 'Leave out the facts about the flow.' }),
    'skip-jobs': Flags.boolean({ summary: 'Leave out the jobs.', exclusive: ['jobs'] }),
    watch: Flags.boolean({ char: 'w', summary: 'Follow it live until it ends or is stopped.' }),
  };

  async run(): Promise<void> {
    const { args, flags } = this;
    const session = await this.open();
    const flow = await session.find(args.id);
    if (flags.watch) await follow(session, flow, () => flow.wait({ orStopped: true }));
    if (args.job === undefined) {
      const states = flags.jobs?.includes('all') ? [] : flags.jobs?.flatMap(statesNamed);
      return reportFlow(session, flow, { skipOverview: flags['skip-overview'], skipJobs: flags['skip-jobs'], states });
    }
    const job = await flow.job(args.job);
    if (flags.json) printJson(job);
    else print(jobView(job, await flow.logs({ job: job.name })));
  }
}
