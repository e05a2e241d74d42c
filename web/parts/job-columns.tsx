/** The columns that every table of jobs picks from. */
import type { JobData } from '../../src/engine/data.js';
import { between, shortId } from '../format.js';
import { flowHref, jobHref } from '../route.js';
import type { Column } from './table.js';
import { errorLine, State, Time } from './values.js';

export const jobKey = ({ flowId, name }: JobData): string => JSON.stringify([flowId, name]);

export const JOB_COLUMNS = {
  state: { title: 'State', sort: 'state', cell: (job) => <State is={job.state} /> },
  name: {
    title: 'Job',
    sort: 'name',
    cell: (job) => (
      <a className="name" href={jobHref(job.flowId, job.name)}>
        {job.name}
      </a>
    ),
  },
  flow: {
    title: 'Flow',
    cell: (job) => (
      <a className="id" href={flowHref(job.flowId)}>
        {shortId(job.flowId)}
      </a>
    ),
  },
  class: { title: 'Class', sort: 'class', cell: (job) => job.class },
  queue: { title: 'Queue', sort: 'queue', cell: (job) => job.queue },
  label: { title: 'Label', sort: 'label', cell: (job) => job.label },
  note: {
    title: 'Note',
    look: 'wide',
    cell: ({ error, reason, progress, state }) =>
      error && state !== 'cancelled' ? (
        <span className="wrong" title={errorLine(error)}>
          {errorLine(error)}
        </span>
      ) : (
        <span className="quiet" title={reason ?? undefined}>
          {state === 'running' && progress !== null ? `${Math.floor(progress * 100)}% done` : reason}
        </span>
      ),
  },
  started: { title: 'Started', sort: 'startedAt', look: 'figure', cell: (job) => <Time at={job.startedAt} /> },
  queued: {
    title: 'Queued',
    sort: 'queued',
    look: 'figure',
    cell: (job) => between(job.enqueuedAt, job.startedAt ?? job.finishedAt),
  },
  duration: {
    title: 'Duration',
    sort: 'duration',
    look: 'figure',
    cell: (job) => between(job.startedAt, job.finishedAt),
  },
} satisfies Record<string, Column<JobData>>;
