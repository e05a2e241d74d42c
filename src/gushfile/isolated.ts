/** The process of isolated jobs. It loads the Gushfile once, then runs what its worker sends, one job at a time. */
import { on } from 'node:events';
import { Worker as Thread } from 'node:worker_threads';
import type { StoredError } from '../engine/data.js';
import * as errors from '../engine/errors.js';
import type { Host } from '../engine/job/context.js';
import { programs } from '../engine/job/exec.js';
import { canRun, Execution } from '../engine/job/execute.js';
import type { FromChild, ToChild } from '../engine/job/isolation.js';
import type { Assignment } from '../engine/rules/assignment.js';
import type { Outcome } from '../engine/rules/conclude.js';
import { ResourceScope } from '../engine/runtime/resources.js';
import type { Runtime } from '../engine/runtime/runtime.js';
import { describeError } from '../engine/values/serializer.js';
import { loadGushfile } from './load.js';

let runtime: Runtime | undefined;
let resources: ResourceScope | undefined;
let controller = new AbortController();

function send(message: FromChild): void {
  if (process.connected) process.send!(message);
}

async function load({ gushfile, config }: ToChild & { is: 'load' }): Promise<void> {
  const loaded = (runtime = (await loadGushfile(gushfile)).runtime);
  Object.assign(loaded.config, config);
  resources = new ResourceScope(loaded.resources);
  await resources.prepare((error, resource) => loaded.warn('Could not make a resource', error, { resource }));
}

async function run(assignment: Assignment, loaded: Runtime): Promise<Outcome> {
  const { signal } = (controller = new AbortController());
  let isOver = false;
  const report = (message: FromChild): void => (isOver ? undefined : send(message));
  const host: Host = {
    signal,
    log: (value) => report({ is: 'log', value }),
    progress: (value) => report({ is: 'progress', value }),
    properties: (value) => report({ is: 'properties', value }),
    label: (value) => report({ is: 'label', value }),
  };
  const { flow, node } = assignment;
  const execution = new Execution(loaded, assignment, loaded.codecFor(flow.uid, flow.name), host, resources!);
  const missing = (): Error =>
    new errors.GushfileError(`${node.class} is isolated, so ${loaded.config.gushfile} must export it.`);
  const outcome = await (canRun(loaded.registry, node) ? execution.run() : execution.fail(missing()));
  isOver = true;
  return outcome.is === 'failed' ? { ...outcome, thrown: describeError(outcome.thrown) } : outcome;
}

function reasonOf({ name, message }: StoredError): Error {
  const known = [errors.TimeoutError, errors.ShutdownError].find((type) => type.name === name);
  return new (known ?? errors.CancelledError)(message);
}

// A busy loop never sees its worker go, so a thread watches for that.
const WATCHDOG =
  'setInterval((parent) => process.ppid !== parent && process.kill(-process.pid, "SIGKILL"), 500, process.ppid)';
new Thread(WATCHDOG, { eval: true }).unref();

programs.onChange = (pids) => send({ is: 'programs', pids });
// A service manager signals every process of a worker, and it is the worker that decides when its jobs stop.
process.on('SIGTERM', () => {}).on('SIGINT', () => {});
process.once('disconnect', () => void Promise.resolve(resources?.dispose(() => {})).finally(() => process.exit()));

for await (const [message] of on(process, 'message') as AsyncIterable<[ToChild]>) {
  if (message.is === 'abort') controller.abort(reasonOf(message.reason));
  else if (message.is === 'run')
    void run(message.assignment, runtime!).then((outcome) => send({ is: 'outcome', outcome }));
  else send({ is: 'loaded', error: await load(message).then(() => undefined, describeError) });
}
