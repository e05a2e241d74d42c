import { lazy, type ReactNode, Suspense } from 'react';
import { RANGES } from '../../src/engine/activity/ledger.js';
import type { Activity, AgedQueue, ClassActivity } from '../../src/engine/activity/report.js';
import { duration } from '../../src/viz/look.js';
import { actionUrl, post, useApi } from '../api.js';
import { between, number } from '../format.js';
import { Action } from '../parts/action.js';
import { Histogram } from '../parts/histogram.js';
import { Card, Empty, Loaded, Page, Tabs } from '../parts/layout.js';
import { type Column, Table } from '../parts/table.js';
import { State } from '../parts/values.js';
import { href, useRoute } from '../route.js';

const Throughput = lazy(() => import('../parts/throughput.js'));

const countColumn = (title: string, state: 'enqueued' | 'running' | 'waiting' | 'failed'): Column<AgedQueue> => ({
  title,
  look: 'figure',
  cell: ({ name, counts: { [state]: count } }) =>
    count ? <a href={href(['jobs'], { queue: name, state })}>{number(count)}</a> : <span className="quiet">0</span>,
});

function ageOf({ depth, oldestAt, isOldestExact }: AgedQueue): ReactNode {
  if (depth === 0) return '';
  if (isOldestExact) return between(oldestAt);
  return (
    <span title="Only the first ready jobs of the oldest flows were read.">
      {oldestAt ? `at least ${between(oldestAt)}` : 'unknown'}
    </span>
  );
}

const QUEUE_COLUMNS: Column<AgedQueue>[] = [
  {
    title: 'Queue',
    look: 'wide',
    cell: ({ name, paused, workers, depth }) => (
      <>
        <a className="name" href={href(['jobs'], { queue: name })}>
          {name}
        </a>{' '}
        {paused && <State is="paused" />}{' '}
        {depth > 0 && workers === 0 && <span className="wrong">No worker serves it.</span>}
      </>
    ),
  },
  countColumn('Depth', 'enqueued'),
  { title: 'Oldest job', look: 'figure', cell: ageOf },
  countColumn('Running', 'running'),
  countColumn('Waiting', 'waiting'),
  countColumn('Failed', 'failed'),
  { title: 'Workers', look: 'figure', cell: ({ workers }) => number(workers) },
  {
    title: '',
    look: 'figure',
    cell: ({ name, paused }) => (
      <Action
        label={paused ? 'Resume' : 'Pause'}
        done={paused ? `${name} is served again.` : `${name} is paused. Its running jobs go on.`}
        run={() => post(actionUrl('queues', name, paused ? 'resume' : 'pause'))}
      />
    ),
  },
];

const figure = (title: string, cell: (row: ClassActivity) => ReactNode): Column<ClassActivity> => ({
  title,
  look: 'figure',
  cell,
});

const CLASS_COLUMNS: Column<ClassActivity>[] = [
  {
    title: 'Class',
    look: 'wide',
    cell: (row) => (
      <a className="name" href={href(['jobs'], { class: row.class, queue: row.queue })}>
        {row.class}
      </a>
    ),
  },
  { title: 'Queue', cell: (row) => row.queue },
  figure('Succeeded', (row) => number(row.succeeded)),
  figure('Retried', (row) => <span className={row.retried ? '' : 'quiet'}>{number(row.retried)}</span>),
  figure('Failed', (row) => <span className={row.failed ? 'wrong' : 'quiet'}>{number(row.failed)}</span>),
  figure('Mean', (row) => duration(row.meanMs)),
  figure('95% within', (row) => duration(row.p95Ms)),
  figure('Longest', (row) => duration(row.longestMs)),
  figure('Total time', (row) => duration(row.totalMs)),
];

const STEPS = { '1h': 'minute', '24h': 'hour', '30d': 'day' };

export function QueuesView(): ReactNode {
  const route = useRoute();
  const { range = '1h' } = route.query;
  const queues = useApi<AgedQueue[]>('api/queues');
  const activity = useApi<Activity>(`api/activity?range=${encodeURIComponent(range)}`);
  return (
    <Page title="Queues">
      <Loaded reading={queues}>
        {(rows) => (
          <>
            <Card>
              <Table rows={rows} columns={QUEUE_COLUMNS} keyOf={({ name }) => name} empty={null} />
            </Card>
            <Histogram queues={rows} />
          </>
        )}
      </Loaded>
      <Card
        title={`Attempts per ${STEPS[activity.data?.range ?? '1h']}`}
        tools={
          <Tabs
            label="Range"
            tabs={Object.keys(RANGES).map((one) => [one, route.with({ range: one }), one === range])}
          />
        }
      >
        <Loaded reading={activity}>
          {(data) => (
            <>
              <Suspense>
                <Throughput activity={data} />
              </Suspense>
              <Table
                rows={data.classes}
                columns={CLASS_COLUMNS}
                keyOf={(row) => JSON.stringify([row.queue, row.class])}
                empty={<Empty title="No job has run in this time." />}
              />
            </>
          )}
        </Loaded>
      </Card>
    </Page>
  );
}
