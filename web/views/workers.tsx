import type { ReactNode } from 'react';
import type { WorkerData } from '../../src/engine/data.js';
import { useApi } from '../api.js';
import { between, number, shortId } from '../format.js';
import { Card, Empty, Facts, Loaded, Page } from '../parts/layout.js';
import { type Column, Table } from '../parts/table.js';
import { Time } from '../parts/values.js';
import { flowHref, jobHref } from '../route.js';

const COLUMNS: Column<WorkerData['running'][number]>[] = [
  {
    title: 'Job',
    look: 'wide',
    cell: ({ flowId, job }) => (
      <a className="name" href={jobHref(flowId, job)}>
        {job}
      </a>
    ),
  },
  {
    title: 'Flow',
    cell: ({ flowId }) => (
      <a className="id" href={flowHref(flowId)}>
        {shortId(flowId)}
      </a>
    ),
  },
  { title: 'Class', cell: (job) => job.class },
  { title: 'Queue', cell: (job) => job.queue },
  { title: 'Running for', look: 'figure', cell: (job) => between(job.startedAt) },
];

export function WorkersView(): ReactNode {
  const reading = useApi<WorkerData[]>('api/workers');
  return (
    <Page title="Workers">
      <Loaded reading={reading}>
        {(workers) =>
          workers.length > 0 ? (
            workers.map((worker) => <Worker key={worker.id} {...worker} />)
          ) : (
            <Card>
              <Empty title="No worker is running.">
                Start one with <code>gush worker</code>.
              </Empty>
            </Card>
          )
        }
      </Loaded>
    </Page>
  );
}

function Worker({ host, pid, queues, flowId, concurrency, running, startedAt, seenAt }: WorkerData): ReactNode {
  const facts = {
    Serves: flowId === null ? (queues?.join(', ') ?? 'every queue') : <a href={flowHref(flowId)}>one flow</a>,
    Busy: (
      <>
        <progress value={running.length} max={concurrency} /> {number(running.length)} of {number(concurrency)}
      </>
    ),
    Started: <Time at={startedAt} />,
    'Last seen': <Time at={seenAt} />,
  };
  return (
    <Card title={`${host}, pid ${pid}`}>
      <Facts inRow of={facts} />
      <Table
        rows={running}
        columns={COLUMNS}
        keyOf={(job) => JSON.stringify(job)}
        empty={<p className="aside">It is idle.</p>}
      />
    </Card>
  );
}
