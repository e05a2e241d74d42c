import { type Gush, Job, type JobOptions, Workflow } from 'gush';
import { expect, vi } from 'vitest';
import { latch } from '../support/backends.ts';

let made = 0;

/** A job class with its own stored name, whose `perform` is the function. */
export function jobOf(name: string, perform: (job: Job<any, any>) => unknown = () => {}, options?: JobOptions) {
  return class extends Job<any, any> {
    static storedAs = name;
    static options = options;
    perform(): any {
      return perform(this);
    }
  };
}

export function workflowOf(configure: (flow: Workflow<any>, ...args: any[]) => unknown, name = `Flow${++made}`) {
  return class extends Workflow<any> {
    static storedAs = name;
    configure(...args: any[]): any {
      return configure(this, ...args);
    }
  };
}

export const Noop = jobOf('Noop');
export const Echo = jobOf('Echo', (job) => job.params);
export const Boom = jobOf('Boom', () => {
  throw new Error('boom');
});
export const Simple = workflowOf((flow, value) => flow.run(Echo, { params: { value } }), 'Simple');

/** A job that runs until it is released, and takes no notice of its signal. */
export function heldJob(name = 'Held', options?: JobOptions) {
  const [started, released, aborted] = [latch<Job>(), latch(), latch<Error>()];
  const Held = jobOf(
    name,
    async (job) => {
      job.signal.addEventListener('abort', () => aborted.open(job.signal.reason));
      started.open(job);
      await released.opened;
      return 'released';
    },
    options,
  );
  return { Held, started: started.opened, aborted: aborted.opened, release: released.open };
}

/** A job that waits until `width` of it run at once, and notes the most that ever did. */
export function gaugedJob(width: number) {
  const full = latch();
  let [running, most] = [0, 0];
  const Gauged = jobOf('Gauged', async () => {
    most = Math.max(most, ++running);
    if (running === width) full.open();
    await full.opened;
    await new Promise(setImmediate);
    running--;
  });
  return { Gauged, most: () => most };
}

export function untilAborted({ signal }: Job): Promise<never> {
  return new Promise((_, reject) => {
    signal.throwIfAborted();
    signal.addEventListener('abort', () => reject(signal.reason));
  });
}

/** Starts a worker, and answers the Gush. */
export async function working(gush: Gush, options?: Parameters<Gush['worker']>[0]) {
  await gush.worker(options);
  return gush;
}

/** Runs one flow of the workflow to its end. */
export async function ran(gush: Gush, workflow: any, options?: any) {
  return gush.run(await gush.create(workflow as string, options));
}

/** Runs one job to its end, and answers what is stored of it. */
export async function ranJob(gush: Gush, job: any, options?: any) {
  const flow = await ran(
    gush,
    workflowOf((it) => it.run(job, options)),
  );
  return (await flow.jobs())[0]!;
}

/** For stored facts that no event tells of. */
export function eventually(check: () => unknown) {
  return vi.waitFor(check, { timeout: 30_000, interval: 20 });
}

export async function refused(call: Promise<unknown>, name: string, message: string | RegExp = '') {
  await expect(call).rejects.toMatchObject({ name });
  await expect(call).rejects.toThrow(message || /./);
}

export function between(from: string | null, to: string | null) {
  return Date.parse(to!) - Date.parse(from!);
}

/** A logger that keeps what it is given. */
export function recordingLogger() {
  const lines: { level: string; facts: any; message: string }[] = [];
  const at = (level: string) => (facts: object, message: string) => void lines.push({ level, facts, message });
  return { lines, debug: at('debug'), info: at('info'), warn: at('warn'), error: at('error') };
}
