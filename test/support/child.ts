import { type ChildProcess, spawn } from 'node:child_process';
import { EventEmitter } from 'node:events';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';

/** One line of a child's output: see parent.js. */
export type Report = { is: string; pid: number } & Record<string, any>;

const living = new Set<ChildProcess>();
process.once('exit', () => living.forEach((child) => child.kill('SIGKILL')));

/** A Node process that answers calls and sends reports, both as lines of JSON. */
export class Child extends EventEmitter<{ report: [Report] }> {
  readonly pid: number;
  /** With its exit code or signal, once all its reports are in. */
  readonly ended: Promise<number | string>;
  hasEnded = false;
  stderr = '';
  readonly #process: ChildProcess;
  readonly #calls = new Map<number, (reply: Record<string, any>) => void>();
  #lastCall = 0;

  constructor(script: URL, args: string[] = [], env: NodeJS.ProcessEnv = {}) {
    super();
    const child = spawn(process.execPath, [fileURLToPath(script), ...args], { env: { ...process.env, ...env } });
    this.#process = child;
    this.pid = child.pid!;
    living.add(child);
    child.stdin.on('error', () => {});
    child.stderr.on('data', (chunk) => (this.stderr = (this.stderr + chunk).slice(-8000)));
    createInterface(child.stdout).on('line', (line) => this.#hear(line));
    this.ended = new Promise((resolve) => {
      child.once('close', (code, signal) => {
        living.delete(child);
        this.hasEnded = true;
        for (const settle of this.#calls.values()) settle({ error: this.#gone() });
        resolve(code ?? signal!);
      });
    });
  }

  /** Rejects with the child's error, or with the code `GONE` if it ends first. */
  call(method: string, ...args: unknown[]): Promise<any> {
    const id = ++this.#lastCall;
    return new Promise((resolve, reject) => {
      const settle = ({ error, value }: Record<string, any>) => {
        this.#calls.delete(id);
        if (error) reject(Object.assign(new Error(), error));
        else resolve(value);
      };
      if (this.hasEnded) return settle({ error: this.#gone() });
      this.#calls.set(id, settle);
      this.#process.stdin!.write(`${JSON.stringify({ id, method, args })}\n`);
    });
  }

  signal(signal: NodeJS.Signals) {
    this.#process.kill(signal);
  }

  kill() {
    this.signal('SIGKILL');
    return this.ended;
  }

  #gone() {
    return { code: 'GONE', message: `Process ${this.pid} has ended. ${this.stderr}` };
  }

  #hear(line: string) {
    // A kill may cut the last line short.
    if (!line.endsWith('}.')) return;
    const report = JSON.parse(line.slice(0, -1));
    if (report.is === 'reply') this.#calls.get(report.id)?.(report);
    else this.emit('report', { ...report, pid: this.pid });
  }
}
