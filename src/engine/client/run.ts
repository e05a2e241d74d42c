/** Running one flow in this process, on a worker that takes nothing else. */
import { hostname } from 'node:os';
import { FlowStateError } from '../errors.js';
import { start } from '../rules/repair/lifecycle.js';
import { PRESENCE, readWorkers } from '../runtime/presence.js';
import type { Runtime } from '../runtime/runtime.js';
import { hasEnded } from '../states.js';
import { checkInteger, checkOptions, refuse } from '../values/check.js';
import { Worker } from '../worker/worker.js';
import { Flow, isFlow } from './flow.js';

export interface RunOptions {
  concurrency?: number | undefined;
  /** Stops the flow, and resolves once its running jobs have ended or their grace is over. */
  signal?: AbortSignal | undefined;
}

function isAlive(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code !== 'ESRCH';
  }
}

/** Refuses a flow that another run has. One that has crashed on this machine is not waited for. */
async function takeOver(runtime: Runtime, flow: Flow): Promise<void> {
  const { owner } = flow.state.meta;
  const runs = (await readWorkers(runtime)).filter(({ flowId }) => flowId === flow.id);
  const crashed = runs.filter(({ host, pid }) => host === hostname() && !isAlive(pid));
  const other = runs.find((run) => run.id === owner && !crashed.includes(run));
  if (other) {
    throw new FlowStateError(
      `Flow ${flow.id} is being run by ${other.host}:${other.pid}. Use wait to follow it, or stop it first.`,
    );
  }
  // A run that stopped its flow and then quit owns it no longer, but still holds the jobs that were running.
  const gone = new Set(crashed.map(({ id }) => id));
  if (owner !== undefined) gone.add(owner);
  for (const id of gone) await evict(runtime, flow, id);
}

/** Makes the leases of a worker that is gone due for recovery now. */
async function evict(runtime: Runtime, flow: Flow, worker: string): Promise<void> {
  const { connection } = runtime;
  await connection.store((store) => store.putEntry({ kind: PRESENCE, key: worker, value: null }));
  const leases = (await connection.store((store) => store.leasesOf([flow.id]))).filter(
    (lease) => lease.holder === worker && lease.token !== null,
  );
  const checkAt = runtime.now();
  await connection.store((store) =>
    store.amendLeases(
      leases.map(({ id, token, delivery, holder }) => ({
        id,
        from: { token, delivery },
        to: { token, delivery, holder, checkAt },
      })),
    ),
  );
}

export async function runFlow(runtime: Runtime, given: Flow, options: RunOptions): Promise<void> {
  if (!isFlow(given)) refuse('What run() is given', 'a flow from create() or find()', given);
  checkOptions(options, ['concurrency', 'signal'], 'run()');
  const { concurrency = runtime.config.concurrency, signal } = options;
  // It may come from another Gush, whose writes would not reach this one's worker.
  const flow = new Flow(runtime, given.state);
  const worker = new Worker(runtime, {
    concurrency: checkInteger(concurrency, 'concurrency', 1),
    queues: null,
    flowId: flow.id,
  });
  if (hasEnded((await flow.reload()).status)) return;
  await takeOver(runtime, flow);
  await worker.start();
  try {
    if (signal?.aborted) return;
    await flow.apply({ ...start({ owner: worker.id }), check: ({ status }) => !hasEnded(status) });
    await flow.wait({ orStopped: true, signal });
  } catch (error) {
    if (!signal?.aborted || error !== signal.reason) throw error;
    await flow.stop().catch(async (refusal: unknown) => {
      if (!hasEnded((await flow.reload()).status)) throw refusal;
    });
  } finally {
    await worker.close();
  }
}
