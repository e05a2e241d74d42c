/** The say that middleware, a schema and a job's own class have in a job as it is added. Each may be asynchronous. */
import { checkObject, checkOptions, checkTime } from '../values/check.js';
import { makeJob } from './classes.js';
import type { JobClass, JobFacts } from './job.js';
import { JOB_OPTIONS, parseBehaviour } from './options.js';
import { hidePiped, type Path } from './ref.js';
import { validate } from './schema.js';
import { labelOf, type Proposal, type Site } from './site.js';
import type { JobInput, NewJob } from './spec.js';

function inputOf({ input, name }: NewJob, { codec }: Site): JobInput {
  return input ? codec.decode(input, name, 'input') : {};
}

/** Puts a job before the creation middleware, and then before its schema unless its params are still to be piped. */
export async function review(
  job: NewJob,
  jobClass: JobClass,
  piped: Path[],
  isAlone: boolean,
  site: Site,
): Promise<void> {
  const input = inputOf(job, site);
  const { name, spec } = job;
  const waitUntil = spec.waitUntil === undefined ? undefined : new Date(spec.waitUntil);
  const proposal: Proposal = {
    name,
    class: job.class,
    isAlone,
    params: input.params ?? {},
    piped,
    waitUntil,
    skip: undefined,
  };
  if (site.review) await site.review(proposal);
  if (proposal.waitUntil !== undefined) spec.waitUntil = checkTime(proposal.waitUntil, `waitUntil of ${name}`);
  if (proposal.skip !== undefined) spec.skip = site.codec.encode(proposal.skip, name, 'reason');
  let params = checkObject(proposal.params, `params of ${name}`);
  if ('params' in jobClass && piped.length === 0) params = await validate(jobClass.params, params, 'params', name);
  job.input = site.codec.encode({ ...input, params }, name, 'input');
}

export function hasOwnSay(jobClass: JobClass): boolean {
  return 'workerOptions' in jobClass.prototype || 'label' in jobClass.prototype;
}

/** Asks an instance for its `workerOptions()` and `label()`. A label that may need piped params waits for the run. */
export async function consult(
  job: NewJob,
  jobClass: JobClass,
  piped: Path[],
  site: Site,
  { params, item }: JobInput = inputOf(job, site),
): Promise<void> {
  const { name, spec } = job;
  const facts: JobFacts = {
    params: { ...site.globals, ...params },
    name,
    workflowId: site.flowId,
    item,
    index: spec.item,
  };
  const instance = await makeJob(jobClass, facts, site.instantiate);
  const what = `workerOptions() of ${name}`;
  hidePiped(facts, piped, what);
  parseBehaviour(checkOptions(instance.workerOptions?.() ?? {}, JOB_OPTIONS, what), name, site.mention, spec);
  if (piped.length === 0) job.label = labelOf(instance);
}
