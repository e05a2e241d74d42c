import { type ReactNode, useEffect } from 'react';
import type { JobDetail, PanelData } from '../../src/dashboard/api/types.js';
import type { AttemptData } from '../../src/engine/data.js';
import { flowUrl, useApi } from '../api.js';
import { JobActions } from '../flow/actions.js';
import { between, number, shortId } from '../format.js';
import { Card, Facts, Loaded, Notice, Page } from '../parts/layout.js';
import { errorLine, Json, Stack, State, Text, Time } from '../parts/values.js';
import { flowHref, href, jobHref } from '../route.js';

export function JobView({ id, name }: { id: string; name: string }): ReactNode {
  const reading = useApi<JobDetail>(flowUrl(id, '/jobs/-', { name }));
  return <Loaded reading={reading}>{(job) => <Job job={job} />}</Loaded>;
}

function Job({ job }: { job: JobDetail }): ReactNode {
  const { flow, error, reason, logs, history, inputs } = job;
  useEffect(() => void document.dispatchEvent(new CustomEvent('gush:job', { detail: job })), [job]);
  const values = {
    Params: job.params,
    Arguments: job.args,
    Item: job.item,
    Output: job.state === 'succeeded' ? job.output : undefined,
    Properties: Object.keys(job.properties).length > 0 ? job.properties : undefined,
  };
  const lines = logs.map(
    ({ at, attempt, text }) => `${new Date(at).toLocaleTimeString('en-GB')}  #${attempt}  ${text}`,
  );
  return (
    <Page
      title={job.name}
      trail={[
        ['Flows', href(['flows'])],
        [`${flow.name} ${shortId(flow.id)}`, flowHref(flow.id)],
      ]}
      badge={<State is={job.state} />}
      actions={<JobActions job={job} status={flow.status} />}
    >
      {error && (
        <Notice tone="failed">
          <Stack error={error} />
        </Notice>
      )}
      {reason && <Notice tone={job.state}>{reason}</Notice>}
      <div className="columns">
        <div>
          {job.panels.map((panel, at) => (
            <Card key={at} title={panel.title}>
              <PanelContent {...panel} />
            </Card>
          ))}
          <Card title="Attempts">
            {history.length === 0 && <p className="aside">It has not run.</p>}
            {history.map((attempt, at) => <Attempt key={at} {...attempt} />).reverse()}
          </Card>
          <Card title="Log">
            {(logs[0]?.line ?? 1) > 1 && <p className="aside">Earlier lines have been dropped.</p>}
            {lines.length > 0 ? <Text text={lines.join('\n')} /> : <p className="aside">It has logged nothing.</p>}
          </Card>
          {inputs.length > 0 && (
            <Card title="Inputs">
              {inputs.map(({ name, state, output }) => (
                <div className="entry" key={name}>
                  <p>
                    <a href={jobHref(flow.id, name)}>{name}</a> <State is={state} />
                  </p>
                  {state === 'succeeded' && <Json value={output} />}
                </div>
              ))}
              {job.parents.length > inputs.length && (
                <p className="aside">
                  And {job.hasMoreParents && 'over '}
                  {number(job.parents.length - inputs.length)} more.
                </p>
              )}
            </Card>
          )}
        </div>
        <div>
          <Card title="Details">
            <Details job={job} />
          </Card>
          {Object.entries(values).map(
            ([title, value]) =>
              value !== undefined && (
                <Card key={title} title={title}>
                  <Json value={value} />
                </Card>
              ),
          )}
        </div>
      </div>
    </Page>
  );
}

function Details({ job }: { job: JobDetail }): ReactNode {
  const { progress, decision, startedAt, finishedAt } = job;
  return (
    <Facts
      of={{
        Label: job.label,
        Progress: progress !== null && (
          <>
            <progress value={progress} /> {Math.floor(progress * 100)}%
          </>
        ),
        Class: <a href={href(['jobs'], { class: job.class })}>{job.class}</a>,
        Kind: job.kind !== 'job' && job.kind,
        'Part of': job.within && <a href={jobHref(job.flowId, job.within)}>{job.within}</a>,
        Queue: <a href={href(['jobs'], { queue: job.queue })}>{job.queue}</a>,
        Priority: job.priority,
        'Runs when': job.when !== 'succeeded' && job.when,
        Optional: job.optional && 'yes',
        Worker: job.worker,
        Queued: between(job.enqueuedAt, startedAt ?? finishedAt),
        Started: startedAt && new Date(startedAt).toLocaleString(),
        Duration: between(startedAt, finishedAt),
        Decision: decision && (
          <>
            {decision.verdict} by {decision.by}, <Time at={decision.at} />
            {decision.reason && `: ${decision.reason}`}
          </>
        ),
      }}
    />
  );
}

function Attempt({ attempt, outcome, startedAt, finishedAt, worker, error }: AttemptData): ReactNode {
  return (
    <div className="entry">
      <p>
        <b>#{attempt}</b> <State is={outcome} />
        <span className="quiet">
          <Time at={startedAt} />, for {between(startedAt, finishedAt)} {worker && `on ${worker}`}
        </span>
      </p>
      {error && (
        <details>
          <summary className="wrong">{errorLine(error)}</summary>
          <Stack error={error} />
        </details>
      )}
    </div>
  );
}

function PanelContent({ content, error }: PanelData): ReactNode {
  if (error !== null) return <p className="aside wrong">This panel failed: {error}</p>;
  if (typeof content === 'string') return <Text text={content} />;
  if (typeof content !== 'object' || content === null || Array.isArray(content)) return <Json value={content} />;
  const shown = (value: unknown): ReactNode => {
    if (typeof value !== 'string') return JSON.stringify(value);
    return /^https?:\/\/\S+$/.test(value) ? (
      <a href={value} target="_blank" rel="noreferrer">
        {value}
      </a>
    ) : (
      value
    );
  };
  return <Facts of={Object.fromEntries(Object.entries(content).map(([label, value]) => [label, shown(value)]))} />;
}
