import { spawnSync } from 'node:child_process';
import { realpathSync } from 'node:fs';
import { tmpdir } from 'node:os';
import type { ExecOptions } from 'gush';
import { expect, test } from 'vitest';
import { eventually, jobOf, ranJob, working } from '../library/helpers.ts';
import { latch, memoryGush } from '../support/backends.ts';

const running = (command: string, args?: string[], options?: ExecOptions) =>
  jobOf('Run', (job) => job.exec(command, args, options));
const exec = (...call: Parameters<typeof running>) => ranJob(memoryGush(), running(...call));
/** A zombie has ended, whether or not anything reaps it. */
const isAlive = (pid: string) =>
  /^\s*[^Z\s]/.test(spawnSync('ps', ['-o', 'stat=', '-p', pid], { encoding: 'utf8' }).stdout);

test('exec gives arguments as they are, with no shell', async () => {
  expect((await exec('printf', ['%s|', '$HOME', 'a b', '*'])).output).toEqual({
    stdout: '$HOME|a b|*|',
    stderr: '',
    exitCode: 0,
  });
});

test('standard input is closed, after the input if there is one', async () => {
  expect((await exec('cat')).output).toMatchObject({ stdout: '' });
  expect((await exec('cat', [], { input: 'é' })).output).toMatchObject({ stdout: 'é' });
  expect((await exec('true', [], { input: 'x'.repeat(1_000_000) })).state).toBe('succeeded');
  expect((await exec('cat', [], { input: { a: 1 } as any })).error!.message).toContain('must be a text or bytes');
});

test("cwd is set, and env is added to the worker's", async () => {
  const { output } = await exec('sh', ['-c', 'pwd -P; echo "$EXTRA $PATH"'], { cwd: tmpdir(), env: { EXTRA: 'x' } });
  expect(output).toMatchObject({ stdout: `${realpathSync(tmpdir())}\nx ${process.env.PATH}\n` });
});

test('lines go to the log and to the listeners', async () => {
  const [out, err]: string[][] = [[], []];
  const gush = await working(memoryGush());
  const listeners = { onStdout: (line: string) => out!.push(line), onStderr: (line: string) => err!.push(line) };
  const flow = await (await gush.enqueue(running('sh', ['-c', 'printf "a\\r\\nb"; echo c >&2'], listeners))).wait();
  expect([out, err]).toEqual([['a', 'b'], ['c']]);
  expect((await flow.logs()).map(({ text }) => text).sort()).toEqual(['a', 'b', 'c']);
});

test('a failure has the exit code and the end of stderr', async () => {
  const { error } = await exec('sh', ['-c', 'seq 5000 >&2; exit 3']);
  expect(error).toMatchObject({
    name: 'ExecError',
    message: expect.stringMatching(/^sh exited with code 3: [\d\n]{1,2000}$/),
  });
  expect(error!.message).toMatch(/5000$/);
  expect((await exec('sh', ['-c', 'kill -9 $$'])).error!.message).toContain('killed by SIGKILL');
  expect((await exec('no-such-program')).error!.message).toContain('Could not run no-such-program');
});

test('a cancel ends the whole process group, with TERM and then KILL', async () => {
  const [child, termed] = [latch<string>(), latch()];
  const script = `trap 'echo term' TERM; sh -c 'trap "" TERM; echo $$; exec sleep 600' & while :; do wait; done`;
  const onStdout = (line: string) => (line === 'term' ? termed.open() : child.open(line));
  const flow = await (await working(memoryGush())).enqueue(running('sh', ['-c', script], { onStdout }));
  const pid = await child.opened;
  expect(isAlive(pid)).toBe(true);
  await flow.cancel();
  await termed.opened;
  await eventually(() => expect(isAlive(pid)).toBe(false));
});

test('what a program leaves running ends with it', async () => {
  const { stdout } = (await exec('sh', ['-c', 'sleep 600 & echo $!'])).output as { stdout: string };
  expect(stdout).toMatch(/^\d+\n$/);
  await eventually(() => expect(isAlive(stdout.trim())).toBe(false));
});

test('a daemon that keeps the streams open does not hold the job', async () => {
  const script = `const child = child_process.spawn('sleep', ['600'], { detached: true, stdio: 'inherit' });
    child.unref();
    console.log(String(child.pid));`;
  const { stdout } = (await exec(process.execPath, ['-e', script])).output as { stdout: string };
  expect(stdout).toMatch(/^\d+\n$/);
  process.kill(Number(stdout));
});

test('a listener that throws fails the job', async () => {
  const { error } = await exec('sh', ['-c', 'echo a; sleep 600'], { onStdout: () => JSON.parse('') });
  expect(error!.name).toBe('SyntaxError');
});

test('output that is too long to keep fails only the job that reads it, and long lines arrive whole', async () => {
  const print = ['-e', `for (let at = 0; at < 9; at++) console.log('x'.repeat(1_000_000))`];
  expect((await exec(process.execPath, print)).error).toMatchObject({
    name: 'LimitError',
    message: expect.stringContaining('onStdout'),
  });
  const Streaming = jobOf('Streaming', async (job) => {
    const lengths: number[] = [];
    await job.exec(process.execPath, print, { onStdout: (line) => lengths.push(line.length) });
    return lengths;
  });
  expect((await ranJob(memoryGush(), Streaming)).output).toEqual(Array(9).fill(1_000_000));
});
