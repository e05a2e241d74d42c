import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { BIN, type Project } from '../support/cli.ts';
import { freePort } from '../support/redis.ts';
import { shop, statesOf } from './shop.ts';

describe('signals', () => {
  test('Ctrl-C stops a run after its running job, and run resumes it', async () => {
    const cli = shop();
    const run = cli.start(['run', 'Held', '--id', 'a', '-n', 'other']);
    await run.until('holding');
    run.child.kill('SIGINT');
    await run.until('Stopping');
    await cli.run(['wait', 'a', '-n', 'other']);
    cli.write('go', '');
    expect(await run.exited).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('Resume it: gush run a -n other'),
    });
    const flow = await cli.json('run', 'a', '-n', 'other');
    expect(flow).toMatchObject({ status: 'finished', jobs: [{ attempts: 1 }, { attempts: 1 }] });
  });

  test('a run that was quit by a second signal resumes without waiting for its locks to lapse', async () => {
    const cli = shop(`export default new Gush({ shutdownGrace: '1h', lockDuration: '1h' });`);
    const run = cli.start(['run', 'Held', '--id', 'a']);
    await run.until('holding');
    run.child.kill('SIGTERM');
    await cli.run(['wait', 'a']);
    run.child.kill('SIGTERM');
    expect((await run.exited).code).toBe(143);
    cli.write('go', '');
    expect(await cli.json('run', 'a')).toMatchObject({ status: 'finished' });
  });

  test('a run of a started flow does not say that it lacks a worker', async () => {
    const cli = shop();
    cli.write('go', '');
    await cli.ok('create_and_start', 'Held', '--id', 'a');
    expect(await cli.run(['run', 'a'])).toMatchObject({ code: 0, stderr: expect.not.stringContaining('no worker') });
  });

  test('a worker exits with 0 although a job never returns, and hands the job back', async () => {
    const cli = shop(`export default new Gush({ shutdownGrace: '3s' }); setInterval(() => {}, 1000);`);
    const [worker] = await Promise.all([cli.worker(), cli.ok('create_and_start', 'Held', '--id', 'a')]);
    await worker.until('holding');
    worker.child.kill('SIGINT');
    expect((await worker.exited).code).toBe(0);
    expect(statesOf(await cli.json('show', 'a')).Hold).toBe('enqueued');
  });

  test('a second signal ends a worker at once', async () => {
    const cli = shop(`export default new Gush({ shutdownGrace: '1h' });`);
    const [worker] = await Promise.all([cli.worker(), cli.ok('create_and_start', 'Held')]);
    await worker.until('holding');
    worker.child.kill('SIGTERM');
    await worker.until('worker closing');
    worker.child.kill('SIGTERM');
    expect((await worker.exited).code).toBe(143);
  });

  test('an unreachable backend fails a command, while a worker keeps trying until it is closed', async () => {
    const address = `127.0.0.1:${await freePort()}`;
    const cli = shop('', { GUSH_URL: `redis://me:hunter2@${address}` });
    const worker = cli.start(['worker']);
    const [list] = await Promise.all([cli.run(['list']), worker.until('keeps trying')]);
    expect(list).toMatchObject({ code: 1, stderr: expect.stringContaining(address) });
    worker.child.kill('SIGTERM');
    expect((await worker.exited).code).toBe(0);
    expect(list.stderr + worker.printed.stderr).not.toContain('hunter2');
  });
});

describe('start-up', () => {
  const RECORDER = `
    import { appendFileSync } from 'node:fs';
    import { createRequire, register } from 'node:module';
    import { isMainThread } from 'node:worker_threads';
    if (isMainThread) {
      register(import.meta.url);
      const { cache } = createRequire(import.meta.url);
      process.on('exit', () => appendFileSync('loaded', Object.keys(cache).join('\\n') + '\\n'));
    }
    export function load(url, context, next) {
      appendFileSync('loaded', url + '\\n');
      return next(url, context);
    }`;

  async function loadedBy(cli: Project, ...args: string[]) {
    cli.write('recorder.mjs', RECORDER);
    cli.write('loaded', '');
    expect((await cli.launch(process.execPath, ['--import', './recorder.mjs', BIN, ...args]).exited).code).toBe(0);
    return readFileSync(join(cli.dir, 'loaded'), 'utf8').split('\n');
  }

  const HEAVY =
    /node_modules\/(ink|react|bullmq|ioredis|pg|pino|ts-graphviz|typescript|tsx|ts-node|jiti\/dist\/babel)\b|dist\/viz\//;

  test('the help loads neither a command, the client nor the Gushfile', async () => {
    const loaded = await loadedBy(shop(), '--help');
    expect(loaded).toContainEqual(expect.stringContaining('chunks/cli.js'));
    expect(loaded.filter((path) => HEAVY.test(path) || /jiti|commands\/|chunks\/(library|oclif)/.test(path))).toEqual(
      [],
    );
  });

  test('list and show load nothing that they do not use, and reuse the compiled Gushfile', async () => {
    const cli = shop();
    const id = await cli.ok('create', 'Say');
    const loaded = [...(await loadedBy(cli, 'list')), ...(await loadedBy(cli, 'show', id))];
    expect(loaded).toContainEqual(expect.stringContaining('better-sqlite3'));
    expect(loaded.filter((path) => HEAVY.test(path) || path.includes('chunks/worker'))).toEqual([]);
    expect(new Set(loaded.filter((path) => path.includes('/dist/'))).size).toBeLessThan(25);
  });
});
