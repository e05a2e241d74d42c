/**
 * The first try of a delivery is a chore, so one that succeeds takes no slot and leaves nothing behind. One that fails
 * becomes a flow of one job, which retries, shows its errors and can be retried by hand like any other.
 */
import { BUILT_IN, CONTEXT } from '../definition/classes.js';
import { Job, type JobClass } from '../definition/job.js';
import { WebhookError } from '../errors.js';
import type { EventOutline } from '../events.js';
import type { Context } from '../job/context.js';
import { createFlow, ignoreConflict } from '../runtime/create.js';
import { readFlow } from '../runtime/operate.js';
import { jobRecipe } from '../runtime/recipes.js';
import { removeFlows } from '../runtime/remove.js';
import type { Runtime } from '../runtime/runtime.js';
import type { WebhookTarget } from './settings.js';

const JOB = 'gush.Webhook';
/** Requests under way to one target: first tries in one process, and further tries over all workers. */
const MOST_AT_ONCE = { first: 200, further: 10 };
const FAILURES_KEPT = '30d';

interface Delivery {
  target: string;
  event: EventOutline;
  /** Why the first try failed, if there was one. */
  failure?: string | undefined;
}

export function installWebhooks(runtime: Runtime): void {
  const targets = runtime.config.webhooks;
  if (targets.length === 0) return;
  const jobClass = deliveryJob(runtime, targets);
  runtime.registry.add(jobClass);
  for (const target of targets) {
    let underWay = 0;
    runtime.emitter.relays.push({
      name: `webhook:${target.id}`,
      events: target.events,
      ignores: JOB,
      async deliver(key, event, signal) {
        const id = `webhook-${key}`;
        const params: Delivery = { target: target.id, event };
        if (underWay < MOST_AT_ONCE.first) {
          underWay++;
          params.failure = await send(target, id, event, signal).finally(() => underWay--);
          if (params.failure === undefined) return;
        }
        const limit = { key: `${JOB}:${target.id}`, concurrency: MOST_AT_ONCE.further };
        const options = { ...target.options, id, params, limit, ttl: FAILURES_KEPT };
        await createFlow(runtime, jobRecipe(runtime, jobClass, options), true).catch(ignoreConflict);
      },
    });
  }
}

async function send(...request: Parameters<typeof import('./post.js').post>): Promise<string | undefined> {
  return (await import('./post.js')).post(...request);
}

function deliveryJob(runtime: Runtime, targets: WebhookTarget[]): JobClass {
  return class extends Job<Delivery> {
    static readonly storedAs = JOB;
    static readonly [BUILT_IN] = true;

    override label(): string {
      const { type, flow } = this.params.event;
      return `${type} of ${flow.name} ${flow.id}`;
    }

    async perform(): Promise<void> {
      const { params, attempt, workflowId, signal } = this;
      // The first try counts as attempt 1, so its error and its backoff are the job's own.
      if (attempt === 1 && params.failure !== undefined) throw new WebhookError(params.failure);
      const target = targets.find(({ id }) => id === params.target);
      if (!target) throw new WebhookError("The target of this webhook is not in this worker's settings.");
      const context = this[CONTEXT] as Context;
      const failure = await context.withoutSlot(() => send(target, workflowId, params.event, signal));
      if (failure !== undefined) throw new WebhookError(failure);
      // Whoever retried it by hand will want to see the result.
      if (attempt <= target.options.retries + 1) removeWhenFinished(runtime, workflowId);
    }
  };
}

/** If this is missed, the flow goes when its ttl has passed. */
function removeWhenFinished(runtime: Runtime, id: string): void {
  const stopListening = runtime.emitter.on('flow.finished', async ({ flow }) => {
    if (flow.id !== id) return;
    stopListening();
    await removeFlows(runtime, [await readFlow(runtime, id)]);
  });
}
