export const FLOW_STATUSES = [
  'pending',
  'running',
  'stopped',
  'compensating',
  'finished',
  'failed',
  'cancelled',
  'compensated',
] as const;
export type FlowStatus = (typeof FLOW_STATUSES)[number];

export const JOB_STATES = [
  'pending',
  'enqueued',
  'running',
  'waiting',
  'succeeded',
  'failed',
  'skipped',
  'blocked',
  'cancelled',
] as const;
export type JobState = (typeof JOB_STATES)[number];

export function hasEnded(status: FlowStatus): boolean {
  return status === 'finished' || status === 'failed' || status === 'cancelled' || status === 'compensated';
}

export function isSettled(state: JobState): boolean {
  return state !== 'pending' && state !== 'enqueued' && state !== 'running' && state !== 'waiting';
}
