import type { JobData } from '../data.js';
import type { Runtime } from '../runtime/runtime.js';
import type { JobState } from '../states.js';
import type { Flow } from './flow.js';
import { describeByIndex, scanJobs } from './jobs.js';

const PAGE = 500;

/** A flow's jobs in the order added, for a reader that cannot hold them all. */
export async function* pagesOfJobs(runtime: Runtime, flow: Flow, states?: JobState[]): AsyncGenerator<JobData[]> {
  for await (const page of scanJobs(runtime, { flow: flow.id, states }, PAGE)) {
    const indexes = page.map(({ job }) => job.index);
    if (indexes.length > 0) yield [...(await describeByIndex(runtime, flow.state, indexes)).values()];
  }
  // A flow that was removed meanwhile must not pass for a shorter one.
  await flow.reload();
}
