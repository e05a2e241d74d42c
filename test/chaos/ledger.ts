/** What the processes say they did, and what was done to them. */
import type { JobData } from 'gush';
import type { Report } from '../support/child.ts';
import { isLoss } from './model.ts';

export class Ledger {
  readonly violations: string[] = [];
  /** How often each job's code has run, by `flow job`. */
  readonly runs = new Map<string, number>();
  /** When the recorded runs of limited jobs began and ended, by key. */
  readonly limitedSpans = new Map<string, { from: number; to: number }[]>();
  rejectedWrites = 0;
  lostAttempts = 0;
  /** Jobs that faults took three workers from. */
  unluckyJobs = 0;
  readonly #attempts = new Map<string, number>();
  readonly #nonces = new Map<string, string>();
  /** When each process, or under 0 all of them, was last under a fault that may cost it its jobs. */
  readonly #harmedAt = new Map<number, number>();
  readonly #poisoned = new Set<number>();
  #isClosed = false;
  readonly #afterEffects: number;
  readonly #onViolation: ((message: string) => void) | undefined;

  constructor(lockDuration: number, onViolation?: (message: string) => void) {
    this.#onViolation = onViolation;
    // A connection that has gone silent is given up after five seconds.
    this.#afterEffects = 2 * lockDuration + 5000;
  }

  /** What fails from here on fails because the run is being torn down. */
  close() {
    this.#isClosed = true;
  }

  fail(message: string) {
    if (this.#isClosed) return;
    this.violations.push(message);
    this.#onViolation?.(message);
  }

  hear({ is, pid, job, results, message }: Report) {
    if (is === 'ran' || is === 'poisoned') this.runs.set(job, (this.runs.get(job) ?? 0) + 1);
    if (is === 'poisoned') this.#poisoned.add(pid);
    if (is === 'revoked') this.rejectedWrites++;
    if (is === 'complained') this.fail(`Process ${pid} met an error that no fault explains. ${message}`);
    if (is === 'recorded') for (let at = 0; at < results.length; at += 2) this.#record(results[at], results[at + 1]);
  }

  async harm(pid: number | 'all', fault: () => Promise<unknown>) {
    const key = pid === 'all' ? 0 : pid;
    this.#harmedAt.set(key, Infinity);
    await fault().finally(() => this.#harmedAt.set(key, Date.now()));
  }

  /** Takes in the jobs of an ended flow. `hasWholeHistory` unless a rerun may have discarded some of them. */
  review(flow: string, jobs: JobData[], hasWholeHistory: boolean) {
    for (const { name, kind, params, history, error, output } of jobs) {
      const losses = history.filter(isLoss);
      const { id, nonce, from, to } = Object(output);
      this.lostAttempts += losses.length;
      if (id) this.#record(id, nonce);
      if (id && typeof params.key === 'string') {
        if (!this.limitedSpans.has(params.key)) this.limitedSpans.set(params.key, []);
        this.limitedSpans.get(params.key)!.push({ from, to });
      }
      if (hasWholeHistory) this.#attempts.set(`${flow} ${name}`, history.length);
      if (params.blocks && losses.some((loss) => !this.#wasHarmed(loss) && !this.#poisoned.has(pidOf(loss))))
        this.fail(`${flow}: ${name} lost a worker whose event loop was only blocked`);
      if (params.kills && (error?.name !== 'WorkerLost' || history.length !== 3))
        this.fail(`${flow}: the poison job ${name} ended with ${error?.name} after ${history.length} runs`);
      if (params.kills || error?.name !== 'WorkerLost' || (kind !== 'job' && losses.length < 2)) continue;
      this.unluckyJobs++;
      if (losses.length < 2 || !this.#wasHarmed(history.at(-1)!))
        this.fail(`${flow}: ${name} was blamed for a death that was not its own`);
    }
  }

  /** Call it once every process has ended, so that all reports are in. */
  audit() {
    for (const [job, attempts] of this.#attempts) {
      const runs = this.runs.get(job) ?? 0;
      if (runs > attempts) this.fail(`${job} ran ${runs} times, and its history has ${attempts} attempts`);
    }
  }

  #record(id: string, nonce: string) {
    if ((this.#nonces.get(id) ?? nonce) !== nonce) this.fail(`${id} had a result recorded twice`);
    this.#nonces.set(id, nonce);
  }

  #wasHarmed(attempt: JobData['history'][number]) {
    const since = Date.parse(attempt.startedAt!) - this.#afterEffects;
    return [0, pidOf(attempt)].some((key) => (this.#harmedAt.get(key) ?? 0) >= since);
  }
}

const pidOf = ({ worker }: JobData['history'][number]) => Number(worker?.split(':').at(-1));
