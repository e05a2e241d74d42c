/** The worker's side of `isolate`: a pool of processes that each run one job at a time, and can be killed. */
import { type ChildProcess, fork } from 'node:child_process';
import { once } from 'node:events';
import { resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { StoredError } from '../data.js';
import { GushfileError, WorkerLost } from '../errors.js';
import type { Assignment } from '../rules/assignment.js';
import type { Outcome } from '../rules/conclude.js';
import { findUp, GUSHFILE_NAMES } from '../runtime/project.js';
import type { Runtime } from '../runtime/runtime.js';
import type { Config } from '../runtime/settings.js';
import { within } from '../timing.js';
import { type Codec, describeError, reviveError } from '../values/serializer.js';
import type { Host } from './context.js';
import { signalGroup } from './exec.js';

export type ToChild =
  | { is: 'load'; gushfile: string; config: Partial<Config> }
  | { is: 'run'; assignment: Assignment }
  | { is: 'abort'; reason: StoredError };

type Reported = Exclude<keyof Host, 'signal' | 'withoutSlot'>;
type Report = { [K in Reported]: { is: K; value: Parameters<Host[K]>[0] } }[Reported];

export type FromChild =
  | Report
  | { is: 'loaded'; error?: StoredError }
  /** A program that the job runs has started or ended, and must be ended if the process is killed. */
  | { is: 'programs'; pids: number[] }
  | { is: 'outcome'; outcome: Outcome };

/** How long an aborted job has to stop by itself. */
const KILL_DELAY = 500;
const IDLE_LIFE = 60_000;
const ENTRY = fileURLToPath(new URL('../../gushfile/isolated.js', import.meta.url));

class Isolate {
  readonly #child: ChildProcess;
  readonly #exited: Promise<unknown>;
  #programs: number[] = [];
  #listener: ((message: FromChild) => void) | undefined;
  idleTimer: NodeJS.Timeout | undefined;

  constructor() {
    // Its own process group keeps a terminal's Ctrl-C, which is for the worker to handle, away from it.
    this.#child = fork(ENTRY, {
      serialization: 'advanced',
      detached: true,
      execArgv: [],
      stdio: ['ignore', 'pipe', 'pipe', 'ipc'],
    });
    // Through this process's streams, as any job's output goes, so that a live view or --json can steer it.
    for (const name of ['stdout', 'stderr'] as const)
      this.#child[name]?.on('data', (chunk: Buffer) => process[name].write(chunk));
    this.#child.on('message', (message: FromChild) => {
      if (message.is === 'programs') this.#programs = message.pids;
      else this.#listener?.(message);
    });
    this.#child.on('error', () => {});
    this.#exited = once(this.#child, 'exit').then(
      () => this.kill(),
      () => {},
    );
  }

  get isAlive(): boolean {
    return this.#child.connected && this.#child.exitCode === null && this.#child.signalCode === null;
  }

  send(message: ToChild): void {
    if (this.#child.connected) this.#child.send(message);
  }

  /** Sends a message and resolves with the answer, passing on the reports before it. Undefined if the process dies. */
  ask<Answer extends FromChild>(message: ToChild, onReport?: (report: Report) => void): Promise<Answer | undefined> {
    return new Promise((answer) => {
      const onExit = (): void => answer(undefined);
      this.#child.once('exit', onExit).once('error', onExit);
      this.#listener = (reply) => {
        if (reply.is !== 'outcome' && reply.is !== 'loaded') return onReport?.(reply as Report);
        this.#child.off('exit', onExit).off('error', onExit);
        this.#listener = undefined;
        answer(reply as Answer);
      };
      this.send(message);
    });
  }

  get fate(): string {
    const { signalCode, exitCode } = this.#child;
    return signalCode ? `was killed by ${signalCode}` : `exited with code ${exitCode}`;
  }

  kill(): void {
    for (const pid of [this.#child.pid ?? [], this.#programs.splice(0)].flat()) signalGroup(pid, 'SIGKILL');
  }

  /** Lets it dispose of its resources first. */
  async close(): Promise<void> {
    clearTimeout(this.idleTimer);
    if (this.#child.connected) this.#child.disconnect();
    if (!(await within(KILL_DELAY, this.#exited))) this.kill();
  }
}

export class IsolatePool {
  readonly #runtime: Runtime;
  readonly #all = new Set<Isolate>();
  #idle: Isolate[] = [];

  constructor(runtime: Runtime) {
    this.#runtime = runtime;
  }

  /** `onReady` is called when the job's code is about to run, so that starting a process does not count against it. */
  async run(assignment: Assignment, codec: Codec, host: Host, onReady: () => void): Promise<Outcome> {
    const { name } = assignment.node;
    const failure = (thrown: Error, mayRetry: boolean): Outcome => ({
      is: 'failed',
      error: codec.encodeError(thrown, name),
      mayRetry,
      thrown,
    });
    const isolate = await this.#take().catch((error: unknown) => error as Error);
    if (isolate instanceof Error) return failure(isolate, !(isolate instanceof GushfileError));
    const { signal } = host;
    let killer: NodeJS.Timeout | undefined;
    const abort = (): void => {
      isolate.send({ is: 'abort', reason: describeError(signal.reason) });
      killer = setTimeout(() => isolate.kill(), KILL_DELAY);
    };
    signal.addEventListener('abort', abort);
    onReady();
    const report = ({ is, value }: Report): void => host[is](value as never);
    const reply = signal.aborted
      ? undefined
      : await isolate.ask<FromChild & { is: 'outcome' }>({ is: 'run', assignment }, report);
    signal.removeEventListener('abort', abort);
    clearTimeout(killer);
    this.#giveBack(isolate);
    if (!reply) return failure(new WorkerLost(`The process that ran ${name} ${isolate.fate}.`), true);
    const { outcome } = reply;
    return outcome.is === 'failed' ? { ...outcome, thrown: reviveError(outcome.thrown as StoredError) } : outcome;
  }

  async close(): Promise<void> {
    await Promise.all([...this.#all].map((isolate) => isolate.close()));
  }

  async #take(): Promise<Isolate> {
    for (let isolate = this.#idle.pop(); isolate; isolate = this.#idle.pop()) {
      clearTimeout(isolate.idleTimer);
      if (isolate.isAlive) return isolate;
      this.#all.delete(isolate);
    }
    const { config, home } = this.#runtime;
    const gushfile = config.gushfile === undefined ? findUp(home, GUSHFILE_NAMES) : resolve(home, config.gushfile);
    if (!gushfile) {
      throw new GushfileError(
        'An isolated job is loaded from a Gushfile, and there is none. Export the job from one, or name its module in the gushfile setting.',
      );
    }
    const { url, connection, backend, namespace, queue, maxPayload, maxJobs } = config;
    const isolate = new Isolate();
    this.#all.add(isolate);
    const reply = await isolate.ask<FromChild & { is: 'loaded' }>({
      is: 'load',
      gushfile,
      config: { url, connection, backend, namespace, queue, maxPayload, maxJobs },
    });
    if (reply && !reply.error) return isolate;
    this.#all.delete(isolate);
    await isolate.close();
    throw reply?.error
      ? new GushfileError(reply.error.message)
      : new WorkerLost(`The process for an isolated job ${isolate.fate} as it started.`);
  }

  #giveBack(isolate: Isolate): void {
    if (!isolate.isAlive) return void this.#all.delete(isolate);
    this.#idle.push(isolate);
    isolate.idleTimer = setTimeout(() => {
      this.#idle = this.#idle.filter((other) => other !== isolate);
      this.#all.delete(isolate);
      void isolate.close();
    }, IDLE_LIFE).unref();
  }
}
