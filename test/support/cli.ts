import { type ChildProcess, spawn } from 'node:child_process';
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { onTestFinished } from 'vitest';

export const BIN = fileURLToPath(new URL('../../bin/gush.js', import.meta.url));

export interface Outcome {
  /** Null if a signal ended it. */
  code: number | null;
  stdout: string;
  stderr: string;
}

export interface RunOptions {
  env?: Record<string, string | undefined>;
  /** From the project's folder. */
  cwd?: string;
  input?: string | Uint8Array;
}

export interface Running {
  child: ChildProcess;
  /** What it has printed so far. */
  printed: { stdout: string; stderr: string };
  exited: Promise<Outcome>;
  /** Resolves once either stream matches, and rejects if the process ends first. */
  until(pattern: string | RegExp): Promise<void>;
}

/** Nothing of the developer's own may choose the backend, the Gushfile or the colours. */
export function cleanEnv(extra: RunOptions['env'] = {}) {
  const own = /^(GUSH|REDIS_|NODE_ENV$|FORCE_COLOR$|NO_COLOR$|CI$)/;
  return { ...Object.fromEntries(Object.entries(process.env).filter(([name]) => !own.test(name))), ...extra };
}

/** A temporary project, in which gush is not installed. It and its processes go when the test ends. */
export function project(files: Record<string, string | Uint8Array> = {}, env: RunOptions['env'] = {}) {
  const dir = realpathSync(mkdtempSync(join(tmpdir(), 'gush cli ')));
  const started: Running[] = [];
  onTestFinished(async () => {
    for (const { child } of started) child.kill('SIGKILL');
    await Promise.all(started.map(({ exited }) => exited));
    rmSync(dir, { recursive: true, force: true, maxRetries: 3 });
  });

  function write(name: string, content: string | Uint8Array) {
    mkdirSync(dirname(join(dir, name)), { recursive: true });
    writeFileSync(join(dir, name), content);
  }

  /** Starts any program in the project. */
  function launch(program: string, args: string[], options: RunOptions = {}): Running {
    const child = spawn(program, args, {
      cwd: join(dir, options.cwd ?? ''),
      env: cleanEnv({ ...env, ...options.env }),
    });
    const printed = { stdout: '', stderr: '' };
    const watchers = new Set<() => void>();
    for (const stream of ['stdout', 'stderr'] as const) {
      child[stream].setEncoding('utf8').on('data', (text: string) => {
        printed[stream] += text;
        for (const watcher of watchers) watcher();
      });
    }
    child.stdin.on('error', () => {});
    if (options.input !== undefined) child.stdin.end(options.input);
    const exited = new Promise<Outcome>((resolve, reject) => {
      child.on('error', reject).on('close', (code) => resolve({ code, ...printed }));
    });
    const until = (pattern: string | RegExp) =>
      new Promise<void>((resolve, reject) => {
        const matches = (text: string) => (typeof pattern === 'string' ? text.includes(pattern) : pattern.test(text));
        const look = () => Object.values(printed).some(matches) && resolve();
        watchers.add(look);
        look();
        exited.then(() => reject(new Error(`It ended before ${pattern}:\n${printed.stdout}${printed.stderr}`)), reject);
      });
    started.push({ child, printed, exited, until });
    return started.at(-1)!;
  }

  /** Starts gush and leaves it running. */
  const start = (args: string[], options?: RunOptions) => launch(process.execPath, [BIN, ...args], options);

  /** Runs gush to its end. */
  const run = (args: string[], options?: RunOptions) => start(args, { input: '', ...options }).exited;

  /** The trimmed standard output of a command that must succeed. */
  async function ok(...args: string[]) {
    const { code, stdout, stderr } = await run(args);
    if (code !== 0) throw new Error(`gush ${args.join(' ')} exited with ${code}:\n${stdout}${stderr}`);
    return stdout.trim();
  }

  const json = async (...args: string[]): Promise<any> => JSON.parse(await ok(...args, '--json'));

  /** A worker that has connected. */
  async function worker(...args: string[]) {
    const running = start(['worker', ...args]);
    await running.until('worker started');
    return running;
  }

  for (const [name, content] of Object.entries(files)) write(name, content);
  return { dir, write, launch, start, run, ok, json, worker };
}

export type Project = ReturnType<typeof project>;
