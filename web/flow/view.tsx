import type { ReactNode } from 'react';
import type { FlowDetail } from '../../src/dashboard/api/types.js';
import type { FlowData, JobData } from '../../src/engine/data.js';
import type { Drawing } from '../../src/viz/drawing.js';
import { breakdown } from '../../src/viz/look.js';
import { flowUrl, type Reading, useApi } from '../api.js';
import { between, capitalized, number } from '../format.js';
import { JOB_COLUMNS, jobKey } from '../parts/job-columns.js';
import { Card, Empty, Facts, Loaded, Notice, Page, Tabs } from '../parts/layout.js';
import { PAGE_SIZE, Pager, Table } from '../parts/table.js';
import { errorLine, Json, Progress, State, Time } from '../parts/values.js';
import { href, jobHref, searchOf, useRoute } from '../route.js';
import { FlowActions, GateActions } from './actions.js';
import { Graph } from './graph.js';
import { Timeline } from './timeline.js';

const TOO_LARGE = 413;

const COLUMNS = (['state', 'name', 'queue', 'label', 'note', 'started', 'queued', 'duration'] as const).map((key) => ({
  ...JOB_COLUMNS[key],
  sort: undefined,
}));

interface Part<Data> {
  flow: FlowData;
  reading: Reading<Data>;
}

export function FlowView({ id }: { id: string }): ReactNode {
  const reading = useApi<FlowDetail>(flowUrl(id, '', { limit: '0' }));
  // Asked for alongside the flow, since the drawing takes the longest.
  const { view, state, offset } = useRoute().query;
  const timeline = view === 'timeline';
  const drawing = useApi<Drawing>(flowUrl(id, '/graph', { timeline }));
  const jobs = useApi<FlowDetail>(flowUrl(id, '', { state, offset, limit: PAGE_SIZE }));
  return (
    <Loaded reading={reading}>
      {(flow) => (
        <Page
          title={flow.name}
          trail={[['Flows', href(['flows'])]]}
          badge={<State is={flow.status} />}
          actions={<FlowActions flow={flow} />}
        >
          <Failure flow={flow} />
          {Boolean(flow.counts.waiting) && <Gates id={id} />}
          <Picture flow={flow} reading={drawing} timeline={timeline} />
          <Jobs flow={flow} reading={jobs} />
          <div className="thirds">
            {Object.entries({ Arguments: flow.args, Globals: flow.globals, Output: flow.output }).map(
              ([title, value]) => (
                <Card key={title} title={title}>
                  <Json value={value} />
                </Card>
              ),
            )}
          </div>
        </Page>
      )}
    </Loaded>
  );
}

/** A flow has an error of its own only once it has ended; until then, that of its first failed job is told. */
function Failure({ flow }: { flow: FlowData }): ReactNode {
  const isEarly = !flow.error && flow.finishedAt === null && flow.counts.failed;
  const first = useApi<FlowDetail>(isEarly ? flowUrl(flow.id, '', { state: 'failed', limit: 1 }) : null).data?.jobs[0];
  const error = flow.error ?? (first?.error && { ...first.error, job: first.name });
  if (!error) return null;
  return (
    <Notice
      tone="failed"
      actions={
        error.job && (
          <a className="button" href={jobHref(flow.id, error.job)}>
            Stack and log
          </a>
        )
      }
    >
      {error.job && <b>{error.job} failed. </b>}
      <span className="message">{errorLine(error)}</span>
    </Notice>
  );
}

function Gates({ id }: { id: string }): ReactNode {
  const { data = [] } = useApi<JobData[]>(
    `api/jobs${searchOf({ flow: id, state: 'waiting', class: 'Gate', limit: 5 })}`,
  );
  return data
    .filter(({ kind }) => kind === 'gate')
    .map((gate) => (
      <Notice key={gate.name} tone="waiting" actions={<GateActions gate={gate} />}>
        <b>{gate.name}</b> waits for a decision.
      </Notice>
    ));
}

function Picture({ flow, reading, timeline }: Part<Drawing> & { timeline: boolean }): ReactNode {
  const route = useRoute();
  const facts = {
    Id: <span className="id">{flow.id}</span>,
    Progress: <Progress counts={flow.counts} />,
    Created: <Time at={flow.createdAt} />,
    Duration: flow.status !== 'stopped' && between(flow.startedAt, flow.finishedAt),
    Expires: flow.expiresAt && <Time at={flow.expiresAt} />,
  };
  const tabs = (
    <Tabs
      label="Picture"
      tabs={[
        ['Graph', route.with({ view: null }), !timeline],
        ['Timeline', route.with({ view: 'timeline' }), timeline],
      ]}
    />
  );
  return (
    <Card
      tools={
        <>
          <Facts inRow of={facts} />
          {tabs}
        </>
      }
    >
      {reading.error?.status === TOO_LARGE ? (
        <Empty title={reading.error.message} />
      ) : (
        <Loaded reading={reading}>
          {(drawing) => {
            if (drawing.boxes.length === 0) return <Empty title="This flow has no jobs." />;
            return timeline ? <Timeline drawing={drawing} /> : <Graph drawing={drawing} />;
          }}
        </Loaded>
      )}
    </Card>
  );
}

function Jobs({ flow: { counts }, reading }: Part<FlowDetail>): ReactNode {
  const route = useRoute();
  const { state } = route.query;
  const tabs = [undefined, ...breakdown(counts).map((part) => part.state)].map((one): [ReactNode, string, boolean] => [
    <>
      {capitalized(one ?? 'all')} <small>{number(counts[one ?? 'total']!)}</small>
    </>,
    route.with({ state: one }),
    one === state,
  ]);
  return (
    <Card title="Jobs" tools={<Tabs label="State" tabs={tabs} />}>
      <Loaded reading={reading}>
        {({ jobs, page }) => (
          <>
            <Table rows={jobs} columns={COLUMNS} keyOf={jobKey} empty={<Empty title="No job is in this state." />} />
            <Pager shown={jobs.length} total={page.total} />
          </>
        )}
      </Loaded>
    </Card>
  );
}
