/** What an operator can do to a flow or job. The server has the last word on what its state allows. */
import type { ReactNode } from 'react';
import type { FlowData, JobData } from '../../src/engine/data.js';
import { type FlowStatus, hasEnded, isSettled } from '../../src/engine/states.js';
import { flowUrl, post, request } from '../api.js';
import { Action } from '../parts/action.js';
import { go, href } from '../route.js';

function Retry({ id }: { id: string }): ReactNode {
  return (
    <Action
      label="Retry"
      look="primary"
      done="The flow's failed, blocked and cancelled jobs run again."
      run={() => post(flowUrl(id, '/retry'))}
    />
  );
}

export function FlowActions({ flow: { id, status, counts } }: { flow: FlowData }): ReactNode {
  const isLive = status !== 'pending' && !hasEnded(status);
  const mayRetry = status === 'failed' || status === 'cancelled' || (isLive && Boolean(counts.failed));
  return (
    <>
      {mayRetry && <Retry id={id} />}
      {(status === 'pending' || status === 'stopped') && (
        <Action
          label={status === 'pending' ? 'Start' : 'Resume'}
          look="primary"
          done="The flow is running."
          run={() => post(flowUrl(id, '/start'))}
        />
      )}
      {isLive && status !== 'stopped' && (
        <Action label="Stop" done="Running jobs end, and no more start." run={() => post(flowUrl(id, '/stop'))} />
      )}
      {!hasEnded(status) && (
        <Action
          label="Cancel flow"
          look="danger"
          done="The flow is cancelled."
          question="Running jobs are aborted, and no more start."
          fields={[{ name: 'compensate', label: 'Undo the jobs that have succeeded', kind: 'check' }]}
          run={(answers) => post(flowUrl(id, '/cancel'), answers)}
        />
      )}
      <Action
        label="Delete"
        look="danger"
        done="The flow is deleted."
        question={`${isLive ? 'The flow is cancelled first. ' : ''}Its jobs, outputs and logs are gone for good.`}
        run={async () => {
          await request(flowUrl(id, '', { force: isLive }), { method: 'DELETE' });
          go(href(['flows']));
        }}
      />
    </>
  );
}

export function GateActions({ gate: { flowId, name: gate } }: { gate: JobData }): ReactNode {
  const reason = { name: 'reason', label: 'Reason', kind: 'text', hint: 'optional' } as const;
  return (
    <>
      <Action
        label="Approve"
        look="primary"
        done={`${gate} is approved.`}
        question={`The flow goes on past ${gate}.`}
        fields={[reason, { name: 'data', label: 'Data', kind: 'json', hint: "optional JSON: the gate's output" }]}
        run={(answers) => post(flowUrl(flowId, '/approve'), { gate, ...answers })}
      />
      <Action
        label="Reject"
        look="danger"
        done={`${gate} is rejected.`}
        question={`${gate} fails or is skipped, as its workflow says.`}
        fields={[reason]}
        run={(answers) => post(flowUrl(flowId, '/reject'), { gate, ...answers })}
      />
    </>
  );
}

export function JobActions({ job, status }: { job: JobData; status: FlowStatus }): ReactNode {
  const { flowId, name, state, kind } = job;
  if (status === 'compensated') return null;
  if (kind === 'gate' && !isSettled(state) && !job.decision) return <GateActions gate={job} />;
  return (
    <>
      {['failed', 'blocked', 'cancelled'].includes(state) && <Retry id={flowId} />}
      {isSettled(state) && (
        <Action
          label="Retry from here"
          done={`${name} runs again.`}
          question={`${name} and every job after it run again, also those that have succeeded, with new idempotency keys.`}
          run={() => post(flowUrl(flowId, '/retry'), { from: name })}
        />
      )}
      {state !== 'succeeded' && (
        <Action
          label="Resolve"
          done={`${name} is resolved.`}
          question={`${name} counts as succeeded with this output, or as skipped, and the flow goes on.`}
          fields={[
            { name: 'output', label: 'Output', kind: 'json', hint: 'null' },
            { name: 'skip', label: 'Skip it instead', kind: 'check' },
          ]}
          run={({ skip, output = null }) =>
            post(flowUrl(flowId, '/resolve'), { job: name, ...(skip ? { skip } : { output }) })
          }
        />
      )}
    </>
  );
}
