import type { ReactNode } from 'react';
import type { FlowData, ScheduleData } from '../../src/engine/data.js';
import { actionUrl, post, useApi } from '../api.js';
import { Action } from '../parts/action.js';
import { Card, Empty, Loaded, Page } from '../parts/layout.js';
import { type Column, Table } from '../parts/table.js';
import { State, Time } from '../parts/values.js';
import { flowHref, go, href } from '../route.js';

function lastRun({ last, queued }: ScheduleData): ReactNode {
  if (!last) return <span className="quiet">never</span>;
  return (
    <>
      {last.flowId ? <a href={flowHref(last.flowId)}>{last.outcome}</a> : last.outcome} <Time at={last.at} />{' '}
      <span className="wrong">{last.error}</span> {queued > 0 && `(${queued} queued)`}
    </>
  );
}

const COLUMNS: Column<ScheduleData>[] = [
  { title: 'Schedule', cell: ({ name }) => <b>{name}</b> },
  { title: 'Workflow', cell: ({ workflow }) => <a href={href(['flows'], { name: workflow })}>{workflow}</a> },
  { title: 'Cron', cell: ({ cron }) => <code>{cron}</code> },
  { title: 'Time zone', cell: ({ timezone }) => timezone },
  { title: 'On overlap', cell: ({ overlap }) => overlap },
  { title: 'Next run', cell: ({ paused, nextAt }) => (paused ? <State is="paused" /> : <Time at={nextAt} />) },
  { title: 'Last run', look: 'wide', cell: lastRun },
  {
    title: '',
    look: 'figure',
    cell: ({ name, paused, workflow }) => (
      <div className="actions">
        <Action
          label="Run now"
          done="The flow has started."
          question={`This starts a flow of ${workflow}. The next run stays as it is.`}
          run={async () => go(flowHref((await post<FlowData>(actionUrl('schedules', name, 'trigger'))).data.id))}
        />
        <Action
          label={paused ? 'Resume' : 'Pause'}
          done={paused ? `${name} runs again.` : `${name} is paused.`}
          run={() => post(actionUrl('schedules', name, paused ? 'resume' : 'pause'))}
        />
      </div>
    ),
  },
];

export function SchedulesView(): ReactNode {
  const reading = useApi<ScheduleData[]>('api/schedules');
  const empty = (
    <Empty title="There are no schedules.">
      Define one in the Gushfile with <code>gush.schedule(name, Workflow, {'{ cron }'})</code>.
    </Empty>
  );
  return (
    <Page title="Schedules">
      <Card>
        <Loaded reading={reading}>
          {(rows) => <Table rows={rows} columns={COLUMNS} keyOf={({ name }) => name} empty={empty} />}
        </Loaded>
      </Card>
    </Page>
  );
}
