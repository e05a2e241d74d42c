/** The names under which traces and error reports tell of flows and jobs. */
import type { RunInfo } from '../engine/runtime/middleware.js';

type Tags = Record<string, string | number>;
type Named = Pick<RunInfo['flow'], 'id' | 'name'>;

export function flowTags({ id, name }: Named): Tags {
  return { 'gush.flow.id': id, 'gush.flow.name': name };
}

export function jobTags(flow: Named, job: { name: string; attempt: number }, place: Omit<RunInfo, 'flow'>): Tags {
  return {
    'gush.flow.id': flow.id,
    'gush.flow.name': flow.name,
    'gush.job.name': job.name,
    'gush.job.class': place.class,
    'gush.job.attempt': job.attempt,
    'gush.queue': place.queue,
  };
}
