import { spawn } from 'node:child_process';
import { on, once } from 'node:events';
import type { Readable } from 'node:stream';
import type { ExecOptions, ExecResult } from '../definition/job.js';
import { ExecError, LimitError } from '../errors.js';
import { checkArray, checkOptions, refuse } from '../values/check.js';
import type { Host } from './context.js';

/** How long a program has after TERM, before KILL. */
const KILL_DELAY = 2000;
const DRAIN_DELAY = KILL_DELAY + 500;
/** The most characters that are kept of each stream, from its end, and of one line. */
const LONGEST_CAPTURE = 8 * 1024 * 1024;
const STDERR_IN_ERROR = 2000;

/** The programs that are running, so that none outlives this process. */
export const programs = {
  pids: new Set<number>(),
  onChange: (_pids: number[]): void => {},
  set(pid: number, isRunning: boolean): void {
    this.pids[isRunning ? 'add' : 'delete'](pid);
    this.onChange([...this.pids]);
  },
};
process.on('exit', () => programs.pids.forEach((pid) => signalGroup(pid, 'SIGKILL')));

/** False if the group is gone. */
export function signalGroup(pid: number, signal: NodeJS.Signals): boolean {
  try {
    return process.kill(-pid, signal);
  } catch {
    return false;
  }
}

/** Passes a stream on line by line, and resolves with the end of its text. */
async function follow(stream: Readable, onLine: (line: string) => void): Promise<{ text: string; isCut: boolean }> {
  let text = '';
  let partial = '';
  const chunks = on(stream.setEncoding('utf8'), 'data', { close: ['close'] }) as AsyncIterable<[string]>;
  for await (const [chunk] of chunks) {
    text = text.length > 2 * LONGEST_CAPTURE ? text.slice(-LONGEST_CAPTURE) + chunk : text + chunk;
    const lines = chunk.split('\n');
    lines[0] = partial + lines[0];
    partial = lines.at(-1)!.length > LONGEST_CAPTURE ? '' : lines.pop()!;
    for (const line of lines) onLine(line.endsWith('\r') ? line.slice(0, -1) : line);
  }
  if (partial) onLine(partial);
  return { text: text.slice(-LONGEST_CAPTURE), isCut: text.length > LONGEST_CAPTURE };
}

/** A program may print any amount, but the end of its output must not pass for the whole. */
function withoutStdout(result: ExecResult, command: string): ExecResult {
  const get = (): never => {
    throw new LimitError(
      `${command} printed more than the ${LONGEST_CAPTURE} characters that stdout holds. Read them with onStdout, or have it write a file.`,
    );
  };
  return Object.defineProperty(result, 'stdout', { get });
}

export async function exec(
  command: string,
  args: readonly string[],
  options: ExecOptions,
  host: Host,
): Promise<ExecResult> {
  if (typeof command !== 'string') refuse('The command of exec()', 'the name or path of a program', command);
  checkArray(args, `The arguments of ${command}`);
  checkOptions(options, ['cwd', 'env', 'input', 'onStdout', 'onStderr'], 'exec()');
  const { cwd, env, input, onStdout, onStderr } = options;
  if (input !== undefined && typeof input !== 'string' && !(input instanceof Uint8Array)) {
    refuse(`The input of ${command}`, 'a text or bytes', input);
  }
  const { signal } = host;
  signal.throwIfAborted();
  // A process group of its own lets a signal reach whatever the program starts.
  const child = spawn(command, args, { cwd, env: { ...process.env, ...env }, detached: true });
  await once(child, 'spawn').catch((cause: unknown) => {
    throw new ExecError(
      `Could not run ${command}: ${(cause as Error).message}. Check its path and cwd; there is no shell.`,
      { cause },
    );
  });
  const pid = child.pid!;
  const end = (): void => {
    if (!signalGroup(pid, 'SIGTERM')) return programs.set(pid, false);
    setTimeout(() => {
      if (programs.pids.has(pid)) signalGroup(pid, 'SIGKILL');
      programs.set(pid, false);
    }, KILL_DELAY).unref();
  };
  programs.set(pid, true);
  signal.addEventListener('abort', end);
  if (signal.aborted) end();
  // Anything that it leaves behind would hold its streams open for ever.
  child.once('exit', () => {
    end();
    // A daemon that has left the group is out of reach, so its streams are let go.
    setTimeout(() => [child.stdout, child.stderr].forEach((stream) => stream.destroy()), DRAIN_DELAY).unref();
  });
  // A program may exit without reading its input.
  child.stdin.on('error', () => {}).end(input);
  const logging = (listener: ExecOptions['onStdout']) => (line: string) => {
    host.log(line);
    listener?.(line);
  };
  try {
    const [{ text: stdout, isCut }, { text: stderr }] = await Promise.all([
      follow(child.stdout, logging(onStdout)),
      follow(child.stderr, logging(onStderr)),
      once(child, 'close'),
    ]);
    signal.throwIfAborted();
    const result = { stdout, stderr, exitCode: 0 };
    if (child.exitCode === 0) return isCut ? withoutStdout(result, command) : result;
    const how = child.signalCode ? `was killed by ${child.signalCode}` : `exited with code ${child.exitCode}`;
    const tail = stderr.trimEnd().slice(-STDERR_IN_ERROR);
    throw Object.assign(new ExecError(`${command} ${how}${tail ? `: ${tail}` : '.'}`), {
      exitCode: child.exitCode,
      stdout,
      stderr,
    });
  } finally {
    signal.removeEventListener('abort', end);
    if (child.exitCode === null && child.signalCode === null) end();
  }
}
