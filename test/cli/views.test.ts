import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import { describe, expect, test } from 'vitest';
import { BIN, type Project } from '../support/cli.ts';
import { shop } from './shop.ts';

describe('show', () => {
  test('folds a map and tells an error once', async () => {
    const { code, stdout } = await shop().run(['run', 'Many', '40']);
    expect(code).toBe(1);
    expect(stdout).toMatch(/Flaky ×40 +failed.*\n.*Flaky\/0 \+39 +failed.*\n.*Echo +blocked +blocked by Flaky/);
    expect(stdout).toMatch(/not fixed yet\n +40 jobs: Flaky\/0, Flaky\/1, Flaky\/2 and 37 more, at Gushfile.ts:17\n$/);
  });

  test('folds a fan and marks the critical path', async () => {
    const cli = shop();
    expect(await cli.ok('run', 'Fan', '20', '--id', 'a')).toMatch(/Nop ×20 +succeeded[^]*◆ Critical path: 2 jobs/);
    const listed = await cli.ok('show', 'a', '--jobs', 'succeeded', '--skip-overview');
    expect(listed.split('\n')).toHaveLength(21);
  });

  test('samples a huge flow, while --json gives all of it to a slow reader and minds no closed pipe', async () => {
    const cli = shop();
    await cli.ok('create_and_start', 'Fan', '3000', '--id', 'a');
    const shown = await cli.ok('show', 'a');
    expect(shown).toMatch(/A sample of \d{3} of 3,001 jobs/);
    expect(shown).toContain('no worker serves the queue gush');
    expect(shown.split('\n').length).toBeLessThan(20);
    const piped = (reader: string) =>
      cli.launch('bash', ['-c', `set -o pipefail; "$0" "$1" show a --json | ${reader}`, process.execPath, BIN]).exited;
    expect(JSON.parse((await piped('dd bs=64 2>/dev/null')).stdout).jobs).toHaveLength(3001);
    expect(await piped('head -1')).toEqual({ code: 0, stdout: '{\n', stderr: '' });
  });

  test("keeps users' text from steering the terminal, and their URLs' passwords to themselves", async () => {
    const cli = shop();
    const nasty = 'a\u001b[2Jb\u001b]0;title\u0007c\u009b1m\rd\u0008 redis://me:hunter2@db';
    const outcomes = [await cli.run(['run', 'Steps', nasty, '--id', 'a'])];
    outcomes.push(
      ...(await Promise.all([['show', 'a', 'Flaky'], ['jobs'], ['show', 'a', nasty]].map((args) => cli.run(args)))),
    );
    const printed = outcomes.map(({ stdout, stderr }) => stdout + stderr).join('');
    expect(printed).toContain('Error: abc d redis://me:***@db');
    expect(printed).not.toMatch(/[^\P{Cc}\n]|hunter2/u);
    expect((await cli.json('show', 'a')).args).toEqual([nasty]);
  });
});

describe('viz', () => {
  test('draws a workflow with no backend, and a flow and its timeline', async () => {
    const cli = shop();
    const unbacked = await cli.run(['viz', 'Steps', 'x', '--filename', 'my graph.svg'], {
      env: { NODE_ENV: 'production' },
    });
    expect(unbacked).toMatchObject({ code: 0, stdout: 'my graph.svg\n' });
    expect(readFileSync(join(cli.dir, 'my graph.svg'), 'utf8')).toMatch(/<svg[^]*Flaky/);
    await cli.ok('run', 'Say', '--id', 'a');
    expect(await cli.ok('viz', 'a', '--format', 'dot')).toMatch(/^digraph/);
    expect(await cli.ok('viz', 'a', '--timeline', '--format', 'mermaid')).toContain('gantt');
  });
});

describe('on a terminal', () => {
  const IN_TERMINAL = 'import os, pty, sys; sys.exit(os.waitstatus_to_exitcode(pty.spawn(sys.argv[1:])))';
  const inTerminal = (cli: Project, ...args: string[]) =>
    cli.launch('python3', ['-c', IN_TERMINAL, process.execPath, BIN, ...args], { env: { TERM: 'xterm' } });

  test("run draws its progress beneath the jobs' output, and asks about a gate", async () => {
    const cli = shop();
    const run = inTerminal(cli, 'run', 'Gated', '--id', 'a');
    await run.until('[y/n]');
    expect(stripVTControlCharacters(run.printed.stdout)).toMatch(/█+░+ 50% +1\/2/);
    run.child.stdin!.write('maybe\r');
    await run.until('Type y to approve');
    run.child.stdin!.write('y\r');
    const { code, stdout } = await run.exited;
    expect(code).toBe(0);
    expect(stdout.split('printed by Echo')).toHaveLength(2);
    expect(stdout).not.toContain('\u001b[2J');
    expect((await cli.json('show', 'a', 'Release')).decision.verdict).toBe('approved');
  });

  test('Ctrl-C at the prompt stops the flow', async () => {
    const cli = shop();
    const run = inTerminal(cli, 'run', 'Gated', '--id', 'a');
    await run.until('[y/n]');
    run.child.stdin!.write('\u0003');
    expect(await run.exited).toMatchObject({ code: 1, stdout: expect.stringContaining('Resume it: gush run a') });
  });
});
