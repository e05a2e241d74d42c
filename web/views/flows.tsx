import type { ReactNode } from 'react';
import type { FlowData, Stats } from '../../src/engine/data.js';
import { FLOW_STATUSES } from '../../src/engine/states.js';
import { post, useApi, useSettings } from '../api.js';
import { between, capitalized, number, shortId } from '../format.js';
import { Action } from '../parts/action.js';
import { Filters } from '../parts/filters.js';
import { Card, Empty, Loaded, Page, Tabs } from '../parts/layout.js';
import { type Column, PAGE_SIZE, Pager, Table } from '../parts/table.js';
import { errorLine, Progress, State, Time } from '../parts/values.js';
import { flowHref, go, searchOf, useRoute } from '../route.js';

const COLUMNS: Column<FlowData>[] = [
  { title: 'Status', cell: (flow) => <State is={flow.status} /> },
  {
    title: 'Workflow',
    cell: (flow) => (
      <a className="name" href={flowHref(flow.id)}>
        {flow.name}
      </a>
    ),
  },
  { title: 'Id', cell: (flow) => <span className="id quiet">{shortId(flow.id)}</span> },
  { title: 'Progress', cell: (flow) => <Progress counts={flow.counts} /> },
  {
    title: 'Arguments or error',
    look: 'wide',
    cell: ({ error, args }) =>
      error ? (
        <span className="wrong" title={errorLine(error)}>
          {error.job ?? error.name}: {error.message}
        </span>
      ) : (
        <span className="quiet id">{JSON.stringify(args).slice(1, -1).slice(0, 200)}</span>
      ),
  },
  { title: 'Created', look: 'figure', cell: (flow) => <Time at={flow.createdAt} /> },
  {
    title: 'Duration',
    look: 'figure',
    cell: (flow) => flow.status !== 'stopped' && between(flow.startedAt, flow.finishedAt),
  },
];

export function FlowsView(): ReactNode {
  const route = useRoute();
  const { workflows } = useSettings();
  const { status, name, since, until, waiting, search, offset } = route.query;
  const filter = search ? { search: search.trim() } : { status, name, since, until, waiting, offset };
  const reading = useApi<FlowData[]>(`api/flows${searchOf({ ...filter, limit: PAGE_SIZE })}`);
  const totals = useApi<Stats>('api/stats').data?.flows;
  const tab = (
    text: string,
    count: number | undefined,
    only: { status?: string; waiting?: string },
  ): [ReactNode, string, boolean] => [
    <>
      {text} {count !== undefined && <small>{number(count)}</small>}
    </>,
    route.with({ search: null, status: null, waiting: null, ...only }),
    !search && only.status === status && only.waiting === waiting,
  ];
  const statuses = FLOW_STATUSES.filter(
    (one) => totals?.[one] || one === status || one === 'running' || one === 'failed',
  );
  const empty = searchOf(filter) ? (
    <Empty title="No flow matches.">
      <a href="#/flows">Show all flows</a>
    </Empty>
  ) : (
    <Empty title="There are no flows yet.">
      Start one with <code>gush create_and_start WORKFLOW</code>.
    </Empty>
  );
  return (
    <Page title="Flows" actions={workflows.length > 0 && <NewFlow workflows={workflows} />}>
      <Card
        tools={
          <Tabs
            label="Status"
            tabs={[
              tab('All', totals?.total, {}),
              ...statuses.map((one) => tab(capitalized(one), totals?.[one], { status: one })),
              tab('Awaiting approval', undefined, { waiting: 'true' }),
            ]}
          />
        }
      >
        <Filters
          filters={[
            { name: 'search', label: 'Id', hint: 'or its start' },
            { name: 'name', label: 'Workflow', suggestions: workflows },
            { name: 'since', label: 'Since', hint: '2h, or 2030-01-31', suggestions: ['15m', '1h', '24h', '7d'] },
            { name: 'until', label: 'Until', hint: 'now' },
          ]}
        />
        {search && (
          <p className="aside">A search by id ignores the other filters, and shows the first {PAGE_SIZE} matches.</p>
        )}
        <Loaded reading={reading}>
          {(flows) => (
            <>
              <Table rows={flows} columns={COLUMNS} keyOf={({ id }) => id} empty={empty} />
              {!search && <Pager shown={flows.length} total={Number(reading.headers!.get('X-Total-Count'))} />}
            </>
          )}
        </Loaded>
      </Card>
    </Page>
  );
}

function NewFlow({ workflows }: { workflows: string[] }): ReactNode {
  return (
    <Action
      label="Start a flow"
      done="The flow has started."
      question="It is stored and started at once."
      fields={[
        { name: 'workflow', label: 'Workflow', kind: 'choice', choices: workflows },
        { name: 'args', label: 'Arguments', kind: 'json', hint: '["a JSON array"]' },
        { name: 'globals', label: 'Globals', kind: 'json', hint: '{"a": "JSON object"}' },
      ]}
      run={async (answers) => go(flowHref((await post<FlowData>('api/flows', answers)).data.id))}
    />
  );
}
