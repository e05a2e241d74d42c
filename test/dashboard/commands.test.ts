import { stripVTControlCharacters } from 'node:util';
import { expect, test } from 'vitest';
import { BIN, project } from '../support/cli.ts';
import { clientOf, PATIENTLY, serve, TOKEN } from './site.ts';

const GUSHFILE = `
import { Job, Workflow } from 'gush';
export class Flaky extends Job {
  perform() {
    if (this.attempt === 1) throw new Error('The disk is \\u001b]0;title\\u0007full');
  }
}
export class Backup extends Workflow {
  configure() { this.run(Flaky); }
}
export const dashboard = { refresh: '7s', panels: [{ title: 'Owner', content: () => 'ops' }] };
`;

const shop = () => project({ 'Gushfile.ts': GUSHFILE, 'package.json': '{}' });

test('dashboard prints a link with a new token, on loopback, and ends on SIGTERM', async () => {
  const server = shop().start(['dashboard', '--port', '0']);
  await server.until(/token=\S+\n/);
  expect(server.printed.stdout).toMatch(/^http:\/\/127\.0\.0\.1:\d+\/\?token=[\w-]{32}\n$/);
  const { origin, searchParams } = new URL(server.printed.stdout);
  const settings = (token: string | null) =>
    clientOf(origin).send('GET', '/api/settings', undefined, { authorization: `Bearer ${token}` });
  expect((await settings(TOKEN)).status).toBe(401);
  expect((await settings(searchParams.get('token'))).body).toMatchObject({
    refresh: 7000,
    panels: ['Owner'],
    workflows: ['Backup'],
  });
  server.child.kill('SIGTERM');
  expect((await server.exited).code).toBe(0);
});

test('dashboard keeps a given token out of its output, and obeys --read-only', async () => {
  const server = shop().start(['dashboard', '--port', '0', '--token', TOKEN, '--read-only', '--json']);
  await server.until('Ctrl-C');
  await server.until('}');
  const site = clientOf(new URL(JSON.parse(server.printed.stdout).url).origin);
  expect((await site.post('/api/flows', { workflow: 'Backup' })).status).toBe(403);
  expect(JSON.stringify(server.printed)).not.toContain(TOKEN);
});

test('a port that is taken or wrong is a clear error', async () => {
  const cli = shop();
  const { port } = new URL(await serve(() => {}));
  const inUse = { code: 1, stderr: expect.stringContaining('the port is in use') };
  expect(await cli.run(['dashboard', '--port', port])).toMatchObject(inUse);
  expect(await cli.run(['worker', '--metrics-port', port])).toMatchObject(inUse);
  expect(await cli.run(['dashboard', '--port', '70000'])).toMatchObject({ code: 2 });
});

test('a worker serves metrics and health', async () => {
  const cli = shop();
  const worker = await cli.worker('--metrics-port', '0', '--metrics-token', TOKEN, '-c', '3');
  const site = clientOf(/(http:[^"]+)\/metrics/.exec(worker.printed.stderr)![1]!);
  await cli.run(['create_and_start', 'Backup', '--wait']);
  expect([(await fetch(`${site.url}/healthz`)).status, (await fetch(`${site.url}/metrics`)).status]).toEqual([
    200, 401,
  ]);
  const metrics = await site.get('/metrics');
  expect(metrics).toContain('gush_job_attempts_total{queue="gush",class="Flaky",outcome="failed"} 1\n');
  expect(metrics).toContain('gush_worker_concurrency 3\n');
});

test('top opens a flow, shows the error, retries it and pauses a queue', async () => {
  const cli = shop();
  await cli.run(['run', 'Backup', '--id', 'nightly']);
  expect(await cli.ok('top')).toMatch(/1 failed[^]*nightly +Backup +✗ failed[^]*QUEUE[^]*No worker/);

  const inTerminal = 'import os, pty, sys; sys.exit(os.waitstatus_to_exitcode(pty.spawn(sys.argv[1:])))';
  const top = cli.launch('python3', ['-c', inTerminal, process.execPath, BIN, 'top'], { env: { TERM: 'xterm' } });
  const steps = [
    ['nightly', '\r'],
    ['❯ ✗ Flaky', '\r'],
    ['at Flaky.perform', 'r'],
    ['Retrying Backup nightly.', '2'],
    ['p pause', 'p'],
    ['Paused gush.', 'q'],
  ];
  for (const [text, key] of steps) {
    await expect.poll(() => stripVTControlCharacters(top.printed.stdout), PATIENTLY).toContain(text);
    top.child.stdin!.write(key);
  }
  const { code, stdout } = await top.exited;
  expect([code, stdout.includes('\u001b]0;'), stdout.includes('\u001b[?1049l')]).toEqual([0, false, true]);
  expect((await cli.json('top')).stats).toMatchObject({ flows: { running: 1 }, queues: [{ paused: true }] });
});
