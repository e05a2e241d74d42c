import { Flags } from '@oclif/core';
import { GushCommand } from '../cli/command.js';
import { choicesFlag, choose, momentFlag, wholeFlag } from '../cli/inputs.js';
import { hint, print, printJsonArray } from '../cli/output.js';
import { parseProperties } from '../cli/properties.js';
import { clean, elapsed, moment, shortId } from '../cli/text.js';
import { jobError } from '../cli/views/flow.js';
import { noteOf } from '../cli/views/job-rows.js';
import { tint } from '../cli/views/states.js';
import { table } from '../cli/views/table.js';
import { JOB_SORTS } from '../engine/client/search.js';
import type { JobData } from '../engine/data.js';
import { JOB_STATES } from '../engine/states.js';

const helpGroup = 'FILTER';

function rowOf(job: JobData): string[] {
  return [
    shortId(job.flowId),
    clean(job.name, process.stdout.isTTY ? 24 : undefined),
    tint(job.state),
    clean(job.queue),
    moment(job.startedAt),
    job.state === 'waiting' ? '' : elapsed(job),
    [noteOf(job), jobError(job)].filter(Boolean).join(' '),
  ];
}

export default class Jobs extends GushCommand<typeof Jobs> {
  static override summary = 'Find jobs across flows.';
  static override description =
    "The newest flow's jobs come first. State, queue and class are looked up; the other filters and --sort read every job that those leave.";
  static override examples = [
    'gush jobs --state failed',
    'gush jobs --class Resize --since 2h --sort duration --desc',
    "gush jobs --property 'order.total>100' --property region=eu",
    'gush jobs --queue images --limit 20 --page 2',
  ];
  static override flags = {
    state: choicesFlag('state', JOB_STATES, 'Only jobs in this state', helpGroup),
    flow: Flags.string({ helpGroup, helpValue: 'ID', summary: 'Only jobs of this flow.' }),
    queue: Flags.string({ char: 'q', helpGroup, helpValue: 'NAME', summary: 'Only jobs on this queue.' }),
    class: Flags.string({ helpGroup, helpValue: 'NAME', summary: 'Only jobs of this class.' }),
    label: Flags.string({ helpGroup, helpValue: 'TEXT', summary: 'Only jobs with this in their label.' }),
    worker: Flags.string({ helpGroup, helpValue: 'HOST[:PID]', summary: 'Only jobs that this worker ran.' }),
    since: momentFlag({ helpGroup, summary: 'Only jobs started since an ISO time, or 2h ago.' }),
    until: momentFlag({ helpGroup, summary: 'Only jobs started before an ISO time, or 7d ago.' }),
    property: Flags.string({
      char: 'p',
      helpGroup,
      multiple: true,
      helpValue: 'TEST',
      summary: 'PATH=VALUE, or with >, >=, < or <=; repeatable. A VALUE that is not JSON is a text.',
    }),
    sort: Flags.string({ helpValue: 'KEY', summary: `Sort by one of: ${JOB_SORTS.join(', ')}.` }),
    desc: Flags.boolean({ summary: 'Sort the greatest first.', dependsOn: ['sort'] }),
    limit: wholeFlag({ min: 1, default: 100, summary: 'How many jobs make a page.' }),
    page: wholeFlag({ min: 1, summary: 'Which page to print, from 1.' }),
    offset: wholeFlag({ min: 0, summary: 'How many jobs to pass over, in place of --page.', exclusive: ['page'] }),
  };

  async run(): Promise<void> {
    const { flags } = this;
    const { state, queue, label, worker, since, until, limit, offset = ((flags.page ?? 1) - 1) * limit } = flags;
    const sort = flags.sort === undefined ? undefined : choose(flags.sort, JOB_SORTS, 'sort key');
    const properties = flags.property && parseProperties(flags.property);
    const session = await this.open();
    const flow = flags.flow === undefined ? undefined : (await session.find(flags.flow)).id;
    const filters = { flow, state, queue, class: flags.class, label, worker, since, until, properties };
    const found = await session.gush.findJobs({
      ...filters,
      sort,
      order: flags.desc ? 'desc' : 'asc',
      offset,
      limit: limit + 1,
    });
    const jobs = found.slice(0, limit);
    if (flags.json) await printJsonArray(jobs);
    else if (jobs.length === 0) hint('No jobs.');
    else
      print(
        table(jobs.map(rowOf), { header: ['FLOW', 'JOB', 'STATE', 'QUEUE', 'STARTED', 'TOOK', 'NOTE'], right: [5] }),
      );
    if (found.length > limit)
      hint(
        `There are more: ${flags.offset === undefined ? `--page ${offset / limit + 2}` : `--offset ${offset + limit}`}`,
      );
  }
}
