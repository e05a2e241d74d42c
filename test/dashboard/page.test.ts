import { execFileSync } from 'node:child_process';
import express from 'express';
import { type Gush, Job, Workflow } from 'gush';
import { dashboard, type DashboardOptions } from 'gush/dashboard';
import { type Browser, chromium, type Locator, type Page } from 'playwright-core';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { memoryGush } from '../support/backends.ts';
import { Announce, failedFlow, Fan, Fetch, Index, PATIENTLY, Publish, Release, serve, TOKEN } from './site.ts';

const OFFLINE = [
  '--disable-gpu',
  '--disable-quic',
  '--no-first-run',
  '--disable-background-networking',
  '--disable-component-update',
  '--disable-sync',
];

let browser: Browser;

/** `$CHROMIUM`, or the one on the PATH, or the one that `playwright-core install chromium` fetches. */
function browserPath() {
  const onPath = execFileSync('sh', ['-c', 'command -v chromium || command -v chromium-browser || true'], {
    encoding: 'utf8',
  });
  return process.env.CHROMIUM || onPath.trim() || chromium.executablePath();
}

beforeAll(async () => {
  browser = await chromium.launch({ executablePath: browserPath(), args: OFFLINE });
});
afterAll(() => browser.close());

/** Opens the link of a mounted dashboard. A script error, a breach of the policy or an outside request fails the test. */
async function visit(gush: Gush, view = '', options: DashboardOptions = {}, token = TOKEN) {
  gush.register(Publish, Release, Fan, Fetch, Index, Announce);
  const board = dashboard(gush, { token: TOKEN, refresh: '300ms', ...options });
  const url = `${await serve(express().use('/ops', board))}/ops/`;
  const page = await browser.newPage();
  const faults: string[] = [];
  page.on('pageerror', (error) => faults.push(error.message));
  page.on('console', (message) => message.text().includes('Content Security Policy') && faults.push(message.text()));
  page.on('request', (request) => request.url().startsWith(url) || faults.push(request.url()));
  onTestFinished(async () => {
    await page.close();
    expect(faults).toEqual([]);
  });
  await page.goto(`${url}?token=${token}${view}`);
  return page;
}

const button = (within: Page | Locator, name: string) => within.getByRole('button', { name, exact: true });
const link = (within: Page | Locator, name: string) => within.getByRole('link', { name, exact: true });
const shows = (page: Page, text: string) => page.locator('main').getByText(text).first().waitFor();
const becomes = (page: Page, state: string) => page.locator(`.heading .state.${state}`).waitFor();
const column = (page: Page, at: number) =>
  expect.poll(() => page.locator(`tbody td:nth-child(${at})`).allTextContents(), PATIENTLY);

async function confirm(page: Page, label: string, fields: Record<string, string> = {}) {
  await button(page, `${label}…`).click();
  for (const [name, text] of Object.entries(fields)) await page.getByRole('dialog').getByLabel(name).fill(text);
  await button(page.getByRole('dialog'), label).click();
}

test('finds a failure, reads why and retries it in three clicks', async () => {
  const gush = memoryGush();
  const flow = await failedFlow(gush);
  const page = await visit(gush);
  await gush.worker();
  expect(page.url()).not.toContain(TOKEN);
  await link(page, 'Publish').click();
  await page.locator('.node.failed').click();
  await shows(page, 'at Index.perform');
  await shows(page, 'indexing Emma');
  await button(page, 'Retry').click();
  await becomes(page, 'succeeded');
  expect((await (await flow.reload()).wait()).status).toBe('finished');
  await page.reload();
  await shows(page, 'Error: No index for Emma');
});

test('works from the keyboard', async () => {
  const gush = memoryGush();
  const flow = await failedFlow(gush);
  const page = await visit(gush);
  async function tabTo(target: Locator) {
    await target.waitFor();
    for (let presses = 0; !(await target.evaluate((element) => element.matches(':focus'))); presses++) {
      expect(presses).toBeLessThan(20);
      await page.keyboard.press('Tab');
    }
  }
  await tabTo(link(page, 'Publish'));
  await page.keyboard.press('Enter');
  await tabTo(page.getByRole('group', { name: 'graph' }));
  const view = () => page.locator('.graph svg > g').getAttribute('transform');
  for (const key of ['+', 'ArrowLeft', '0']) {
    const before = await view();
    await page.keyboard.press(key);
    await expect.poll(view, PATIENTLY).not.toBe(before);
  }
  await tabTo(page.locator('a:has(.node.failed)'));
  await page.keyboard.press('Enter');
  await tabTo(button(page, 'Retry'));
  await page.keyboard.press('Enter');
  await becomes(page, 'enqueued');
  expect((await flow.reload()).status).toBe('running');
});

test('starts, stops, cancels and deletes a flow', async () => {
  const gush = memoryGush();
  const page = await visit(gush);
  await shows(page, 'There are no flows yet.');
  await button(page, 'Start a flow…').click();
  await page.getByLabel('Arguments').fill('[oops');
  await button(page, 'Start a flow').click();
  await shows(page, 'Arguments is not valid JSON');
  await page.getByLabel('Arguments').fill('[3]');
  await button(page, 'Start a flow').click();
  await button(page, 'Stop').click();
  await button(page, 'Resume').click();
  await becomes(page, 'running');
  await confirm(page, 'Cancel flow');
  await becomes(page, 'cancelled');
  expect(await gush.list()).toMatchObject([{ name: 'Fan', args: [3], status: 'cancelled' }]);
  await confirm(page, 'Delete');
  await shows(page, 'There are no flows yet.');
  await page.goBack();
  await page.getByRole('alert').waitFor();
});

test('approves, rejects, resolves and retries from a job', async () => {
  const gush = memoryGush();
  const [yes, no] = [await gush.start(Release, { id: 'yes' }), await gush.start(Release, { id: 'no' })];
  const broken = await failedFlow(gush, 'Emma', 'broken');
  const page = await visit(gush, '#/flows/yes');
  const open = (view: string) => page.goto(new URL(view, page.url()).href);
  await gush.worker();
  await confirm(page, 'Approve', { Data: '{"edition": 2}' });
  await becomes(page, 'finished');
  expect((await yes.job('Review')).output).toEqual({ edition: 2 });
  await open('#/flows/no/jobs/Review');
  await confirm(page, 'Reject', { Reason: 'typos' });
  await becomes(page, 'failed');
  expect((await no.job('Review')).decision?.reason).toBe('typos');

  await open('#/flows/broken/jobs/Index');
  await confirm(page, 'Resolve', { Output: '"by hand"' });
  await shows(page, 'resolved by dashboard');
  expect((await broken.job('Index')).output).toBe('by hand');
  await link(page, 'Fetch').click();
  await page.getByRole('heading', { name: 'Fetch' }).waitFor();
  await confirm(page, 'Retry from here');
  await shows(page, '#2');
});

test('filters, sorts and pages, and keeps it all in the URL', async () => {
  const gush = memoryGush();
  for (const title of ['Emma', 'Sanditon', 'Persuasion']) await failedFlow(gush, title, title);
  await gush.enqueueMany(
    Announce,
    Array.from({ length: 24 }, () => ({})),
  );
  const page = await visit(gush);
  await link(page, 'Next').click();
  await column(page, 3).toEqual(['Sanditon', 'Emma']);
  await link(page.locator('main'), 'Failed 3').click();
  await column(page, 3).toEqual(['Persuasion', 'Sanditon', 'Emma']);
  await page.getByLabel('Id', { exact: true }).fill('San');
  await page.keyboard.press('Enter');
  await column(page, 3).toEqual(['Sanditon']);

  await link(page, 'Jobs').click();
  await page.getByLabel('Property').fill('size > 4');
  await page.keyboard.press('Enter');
  await link(page, 'Label').click();
  await column(page, 6).toEqual(['Persuasion', 'Sanditon']);
  await link(page, 'Label').click();
  await page.reload();
  await column(page, 6).toEqual(['Sanditon', 'Persuasion']);
  expect(await page.getByLabel('Property').inputValue()).toBe('size > 4');
});

test('folds a map, pans it, and marks the critical path', async () => {
  const gush = memoryGush();
  await gush.run(await gush.create(Fan, { args: [20], id: 'fan' }));
  const page = await visit(gush, '#/flows/fan');
  const fold = page.locator('.node', { hasText: 'Announce × 20' });
  await fold.hover();
  const before = (await fold.boundingBox())!;
  await page.mouse.down();
  await page.mouse.move(before.x + before.width / 2 + 100, before.y + before.height / 2);
  await page.mouse.up();
  await expect.poll(async () => (await fold.boundingBox())!.x, PATIENTLY).toBeCloseTo(before.x + 100, -1);
  await link(page, 'Timeline').click();
  await page.getByLabel('On the critical path').waitFor();
  await page.locator('.timeline a', { hasText: 'Announce ×' }).click();
  await column(page, 2).toEqual(['Each', ...Array.from({ length: 20 }, (_, at) => `Each/${at}`)]);
});

test('shows a flow that is too large to draw, and a job with too many parents to name', async () => {
  class Vast extends Workflow {
    configure() {
      const all = Array.from({ length: 200_000 }, (_, at) => this.run(Announce, { name: `Part${at}` }));
      this.run(Announce, { name: 'Last', after: all });
    }
  }
  const gush = memoryGush();
  const flow = await gush.create(Vast);
  const page = await visit(gush, `#/flows/${flow.id}`);
  await shows(page, 'draws flows of up to 200,000 jobs');
  await link(page, 'Part0').waitFor();

  const answer = page.waitForResponse(/name=Last/);
  await page.goto(page.url() + '/jobs/Last');
  const { parents, hasMoreParents, reason } = await (await answer).json();
  expect([parents.length, hasMoreParents, reason]).toEqual([10_000, true, 'waits for its parents']);
  await shows(page, 'And over 9,980 more.');
});

test('shows and pauses queues, workers and schedules', async () => {
  class Linger extends Job {
    perform() {
      return new Promise((resolve) => this.signal.addEventListener('abort', resolve));
    }
  }
  const gush = memoryGush({ shutdownGrace: '100ms' }).schedule('yearly', Release, { cron: '0 0 1 1 *' });
  await failedFlow(gush);
  for (const queue of ['mail-a', 'mail-b']) await gush.enqueue(Announce, { queue });
  const page = await visit(gush, '#/queues', { queueGroups: ['mail*', 'OTHER', 'ALL'] });
  await expect
    .poll(() => page.locator('.histogram > span').allTextContents(), PATIENTLY)
    .toEqual(['mail*', '2', 'OTHER', '3', 'ALL', '5']);
  await page.locator('.chart canvas').waitFor();
  await link(page, 'Index').waitFor();
  await button(page.getByRole('row', { name: 'mail-a' }), 'Pause').click();
  await button(page, 'Resume').waitFor();
  expect(await gush.queue('mail-a').isPaused()).toBe(true);

  await link(page, 'Workers').click();
  await shows(page, 'No worker is running.');
  await gush.enqueue(Linger);
  await gush.worker();
  await link(page, 'Linger').waitFor();
  await shows(page, `pid ${process.pid}`);

  await link(page, 'Schedules').click();
  await button(page, 'Pause').click();
  await button(page, 'Resume').waitFor();
  expect(await gush.schedules()).toMatchObject([{ paused: true }]);
  await confirm(page, 'Run now');
  await shows(page, 'waits for a decision');
});

test("shows users' text as text in every view", async () => {
  const hostile = `<img src=x onerror="document.title='run'"><u>100% &amp; #?`;
  class Odd extends Workflow {
    static storedAs = hostile;
    configure() {
      this.run(Index, { name: hostile, queue: hostile, params: { title: hostile } });
    }
  }
  const gush = memoryGush();
  await gush.run(await gush.create(Odd, { id: `../${hostile}` }));
  const panels = [{ title: hostile, content: () => ({ [hostile]: hostile, Link: 'javascript:void(0)' }) }];
  const page = await visit(gush, '', { panels });
  const steps: [Locator, string][] = [
    [link(page, 'Flows').first(), 'tbody'],
    [link(page, hostile), '.node'],
    [link(page, 'Timeline'), '.timeline'],
    [link(page, 'Stack and log'), 'pre'],
    [link(page, 'Jobs'), 'tbody'],
    [link(page, 'Queues'), '.histogram'],
  ];
  for (const [target, place] of steps) {
    await target.click();
    await page.locator(place, { hasText: hostile }).first().waitFor();
    expect(await page.locator('main img, main u, a[href^="javascript"]').count()).toBe(0);
  }
});

test('draws panels and loads extra scripts', async () => {
  const gush = memoryGush();
  await failedFlow(gush, 'Emma', 'f');
  const page = await visit(gush, '#/flows/f/jobs/Index', {
    scripts: [new URL('extra-script.js', import.meta.url)],
    panels: [
      {
        title: 'Runbook',
        when: (job) => job.state === 'failed',
        content: (job) => ({ Guide: `https://wiki.example/${job.class}` }),
      },
      { title: 'Receipt', when: (job) => job.state === 'succeeded', content: () => 'paid' },
      { title: 'Broken', content: () => Promise.reject(new Error('no data')) },
    ],
  });
  await link(page.getByRole('region', { name: 'Runbook' }), 'https://wiki.example/Index').waitFor();
  await shows(page, 'This panel failed: Error: no data');
  await page.locator('body[data-job="Index"]').waitFor();
  expect(await page.getByRole('region', { name: 'Receipt' }).count()).toBe(0);
});

test('signs in, offers no change when read-only, keeps its settings and signs out', async () => {
  const gush = memoryGush();
  await failedFlow(gush, 'Emma', 'f');
  const page = await visit(gush, '#/flows/f', { readOnly: true }, 'stale');
  for (const token of ['wrong', TOKEN]) {
    await page.getByLabel('Token').fill(token);
    await page.keyboard.press('Enter');
    await shows(page, token === TOKEN ? 'Index failed.' : 'That token is not right.');
  }
  expect(await page.locator('.heading button').count()).toBe(0);

  await link(page, 'Settings').click();
  const background = () => page.evaluate('getComputedStyle(document.body).backgroundColor');
  const light = await background();
  await page.getByLabel('Theme').selectOption('dark');
  await page.getByLabel('Refresh').selectOption('off');
  await page.reload();
  await link(page, 'Refresh is off').waitFor();
  expect(await background()).not.toBe(light);
  await button(page, 'Sign out').click();
  await page.getByLabel('Token').waitFor();
});

test('keeps the last answer through an outage, and recovers', async () => {
  const gush = memoryGush();
  await failedFlow(gush);
  const page = await visit(gush);
  await link(page, 'Publish').waitFor();
  await page.context().setOffline(true);
  await shows(page, 'The server does not answer.');
  expect(await link(page, 'Publish').count()).toBe(1);
  await gush.create(Release);
  await page.context().setOffline(false);
  await link(page, 'Release').waitFor();
});
