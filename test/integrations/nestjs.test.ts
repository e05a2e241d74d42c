import { execFile } from 'node:child_process';
import { cpSync, mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { Inject, Module, type ModuleMetadata } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { Gush, Job } from 'gush';
import { GushModule, type GushModuleOptions } from 'gush/nestjs';
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { latch } from '../support/backends.ts';

const root = join(import.meta.dirname, '../..');

describe('in a CommonJS project', () => {
  const cwd = mkdtempSync(join(tmpdir(), 'gush-nest-'));
  const run = async (program: string, args: string[], env = {}) =>
    (await promisify(execFile)(program, args, { cwd, env: { ...process.env, ...env } })).stdout;
  beforeAll(() => {
    cpSync(join(import.meta.dirname, 'nest'), cwd, { recursive: true });
    writeFileSync(join(cwd, 'package.json'), '{ "type": "commonjs" }');
    mkdirSync(join(cwd, 'node_modules'));
    symlinkSync(root, join(cwd, 'node_modules/gush'));
    for (const scope of ['@nestjs', '@types'])
      symlinkSync(join(root, 'node_modules', scope), join(cwd, 'node_modules', scope));
  });
  afterAll(() => rmSync(cwd, { recursive: true }));

  function expectInjected(printed: string) {
    const { output, jobs } = JSON.parse(printed);
    expect(output).toMatchObject({ Greet: { text: 'Hello, Ada!' }, guests: [{ text: 'Hello, Grace!' }] });
    expect(output.Greet.unit).not.toBe(output.guests[0].unit);
    expect(jobs.filter(({ kind }: any) => kind === 'job')).toMatchObject([
      { queue: 'mail', label: 'Hello, Ada' },
      { queue: 'mail', label: 'Hello, Grace' },
    ]);
  }

  test('jobs get their providers, at creation too, and the process ends by itself', async () => {
    await run(join(root, 'node_modules/.bin/tsc'), []);
    expectInjected(await run(process.execPath, ['out/main.js'], { ROLE: 'worker' }));
  });

  test('the command line runs them from a Gushfile with decorators', async () => {
    expectInjected(await run(process.execPath, [join(root, 'bin/gush.js'), 'run', 'Welcome', '--json']));
  });
});

async function boot(options: GushModuleOptions, providers: ModuleMetadata['providers'] = []) {
  class App {}
  Module({ imports: [GushModule.forRoot({ url: 'sqlite::memory:', logger: 'silent', ...options })], providers })(App);
  const app = await NestFactory.createApplicationContext(App, { logger: false, abortOnError: false });
  onTestFinished(() => app.close());
  return { app, gush: app.get(Gush) };
}

test('finds jobs among the providers, and closing the application waits for them', async () => {
  const [started, release] = [latch(), latch()];
  class Slow extends Job {
    perform() {
      started.open();
      return release.opened;
    }
  }
  const { app, gush } = await boot({ worker: { concurrency: 3 } }, [Slow]);
  const events: string[] = [];
  gush.on('*', ({ type }) => events.push(type));
  expect(await gush.workers()).toMatchObject([{ concurrency: 3 }]);
  await gush.enqueue('Slow');
  await started.opened;
  const closed = app.close();
  await vi.waitUntil(() => [...gush.runtime.workers.values()].every(({ isUp }) => !isUp));
  release.open();
  await closed;
  expect(events.slice(-3)).toEqual(['job.succeeded', 'flow.finished', 'worker.stopped']);
  await expect(gush.count()).rejects.toThrow(/has been closed/);
});

test('starts no worker unless asked, and refuses a misspelt setting', async () => {
  expect(await (await boot({})).gush.workers()).toEqual([]);
  await expect(boot({ namespce: 'a' } as never)).rejects.toThrow(/Did you mean "namespace"/);
});

test('says what a job lacks', async () => {
  class Undecorated extends Job {
    constructor(readonly mailer: unknown) {
      super();
    }
    perform() {}
  }
  class Unprovided extends Undecorated {}
  Inject('MAILER')(Unprovided, undefined, 0);
  const { gush } = await boot({ worker: true });
  const errorOf = async (job: typeof Undecorated) => (await (await gush.enqueue(job)).wait()).error?.message;
  expect(await errorOf(Undecorated)).toMatch(/Decorate the class with @Injectable/);
  expect(await errorOf(Unprovided)).toMatch(/No Nest module provides MAILER, which Unprovided needs as parameter 1/);
});
