import { captureException, flush } from '@sentry/node';
import { type Gush, isGush } from '../engine/client/gush.js';
import { refuse } from '../engine/values/check.js';
import { flowTags, jobTags } from './tags.js';

/**
 * Sends each job's final failure to the Sentry client of this process, tagged with its flow and job and without its
 * params. Answers the function that stops this.
 */
export function reportFailures(gush: Gush): () => void {
  if (!isGush(gush)) refuse('What reportFailures() is given', 'a Gush', gush);
  const stops = [
    gush.on('job.failed', ({ flow, job, error }) => {
      // A map or sub-workflow that fails with a job inside it only repeats that job's error.
      if (job.origin === undefined) captureException(error, { tags: jobTags(flow, job, job) });
    }),
    gush.on('flow.failed', ({ flow, error }) => {
      // Only a failure of the flow's own, such as its timeout, names no job.
      if (error && !('job' in error)) captureException(error, { tags: flowTags(flow) });
    }),
    // The process is likely to exit next.
    gush.on('worker.stopped', () => flush()),
  ];
  return () => stops.forEach((stop) => stop());
}
