import type { Draft } from '../rules/draft.js';
import type { Logger } from '../runtime/logger.js';
import { describeError } from '../values/serializer.js';

/** Logs what a stored write did: failures as warnings, ends of flows as info, the rest as debug. Never a job's values. */
export function logHappenings(logger: Logger, { happenings, flow, now }: Draft): void {
  const isInformative = logger.isLevelEnabled?.('info') ?? true;
  const isDetailed = isInformative && (logger.isLevelEnabled?.('debug') ?? true);
  for (const { type, node, thrown } of happenings) {
    if (!node && !isInformative) continue;
    const isFailure = type === 'job.failed' || type === 'job.retrying';
    if (node && !isFailure && !isDetailed) continue;
    const facts = { flow: flow.id, workflow: flow.name };
    if (!node) logger.info({ ...facts, ms: now - (flow.startedAt ?? now) }, type.replace('.', ' '));
    else if (!isFailure) logger.debug({ ...facts, job: node.name }, type.replace('.', ' '));
    else {
      const error = thrown === undefined ? undefined : describeError(thrown);
      const attempt = node.record.history?.at(-1)?.attempt;
      const details = {
        job: node.name,
        attempt: type === 'job.failed' ? node.record.attempts : attempt,
        // A validation error quotes the value that it refuses.
        error: error && (error.code === 'GUSH_VALIDATION' ? error.name : `${error.name}: ${error.message}`),
      };
      logger.warn({ ...facts, ...details }, type.replace('.', ' '));
    }
  }
}
