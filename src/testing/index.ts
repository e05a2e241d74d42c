export { graphOf, runWorkflow } from './workflow.js';
export type { Stub, WorkflowRun, WorkflowSetup } from './workflow.js';
export { inspectJob, runJob } from './job.js';
export type { JobRun, JobSetup, ParentSetup } from './job.js';
