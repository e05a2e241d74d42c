import { dashboard } from 'gush/dashboard';
import { expect, onTestFinished, test, vi } from 'vitest';
import { memoryGush } from '../support/backends.ts';
import { failedFlow, Release, siteOf, TOKEN } from './site.ts';

const ANONYMOUS = { authorization: '' };

test('does not start without a token or an authorize function', () => {
  expect(() => dashboard(memoryGush())).toThrow('Give it a token or an authorize function');
  expect(() => dashboard(memoryGush(), { token: '' })).toThrow('The token must be');
  expect(() => dashboard(memoryGush(), { token: TOKEN, readonly: true } as never)).toThrow('Did you mean "readOnly"');
  expect(() => dashboard(memoryGush(), { token: TOKEN, scripts: ['missing.js'] })).toThrow('missing.js');
});

test('serves only the page and the probe without the token', async () => {
  const site = await siteOf(memoryGush(), { scripts: [new URL(import.meta.url)] });
  const page = await site.send('GET', '/', undefined, ANONYMOUS);
  expect(page.headers.get('content-security-policy')).toMatch(
    /^default-src 'none'; script-src 'self'; style-src 'self';/,
  );
  const statusOf = async (path: string, authorization = '') =>
    (await site.send('GET', path, undefined, { authorization })).status;
  expect([page.status, await statusOf('/healthz'), await statusOf(/\/assets\/[^"]+/.exec(page.body)![0])]).toEqual([
    200, 200, 200,
  ]);
  const guarded = [
    '/api/flows',
    '/api/flows/x',
    '/api/jobs',
    '/api/queues',
    '/api/workers',
    '/api/stats',
    '/api/scaler',
    '/api/settings',
    '/metrics',
    '/scripts/0.js',
    '/assets/none',
    `/api/flows?token=${TOKEN}`,
  ];
  for (const path of guarded) expect([path, await statusOf(path)]).toEqual([path, 401]);
  for (const wrong of ['Bearer', 'Bearer undefined', `Bearer ${TOKEN}x`, `Basic ${TOKEN}`])
    expect(await statusOf('/api/stats', wrong)).toBe(401);
  expect((await site.send('POST', '/api/flows', { workflow: 'Release' }, ANONYMOUS)).status).toBe(401);
});

test('exchanges the link for a cookie that lacks the token and runs out', async () => {
  const site = await siteOf(memoryGush());
  const open = (token: string) => fetch(`${site.url}/?token=${token}`, { redirect: 'manual' });
  expect((await open('wrong')).headers.get('set-cookie')).toBeNull();
  const { status, headers } = await open(TOKEN);
  const [cookie, ...attributes] = headers.get('set-cookie')!.split('; ') as [string, ...string[]];
  expect([status, headers.get('location'), attributes]).toEqual([
    303,
    './',
    ['Max-Age=604800', 'HttpOnly', 'SameSite=Strict'],
  ]);
  expect(cookie).not.toContain(TOKEN);

  const statusWith = async (given: string) =>
    (await site.send('GET', '/api/stats', undefined, { ...ANONYMOUS, cookie: given })).status;
  expect([await statusWith(cookie), await statusWith(cookie.replace(/=\d/, '=9'))]).toEqual([200, 401]);
  onTestFinished(() => void vi.useRealTimers());
  vi.setSystemTime(Date.now() + 8 * 86_400_000);
  expect(await statusWith(cookie)).toBe(401);
});

test('refuses changes from other origins', async () => {
  const gush = memoryGush();
  const site = await siteOf(gush);
  const create = async (headers: Record<string, string>) =>
    (await site.send('POST', '/api/flows', { workflow: 'Release' }, headers)).status;
  for (const origin of ['https://other.example', 'http://127.0.0.1:1', 'null'])
    expect(await create({ origin })).toBe(403);
  expect(await create({ 'sec-fetch-site': 'same-site' })).toBe(403);
  expect(await gush.count()).toBe(0);
  expect(await create({ origin: site.url })).toBe(201);
  expect(await create({ origin: 'https://proxy.example', 'sec-fetch-site': 'same-origin' })).toBe(201);
});

test('changes nothing when read-only', async () => {
  const gush = memoryGush();
  const site = await siteOf(gush, { readOnly: true });
  await failedFlow(gush, 'Emma', 'f');
  for (const path of ['/api/flows', '/api/flows/f/retry', '/api/queues/gush/pause'])
    expect((await site.post(path)).status).toBe(403);
  expect((await site.send('DELETE', '/api/flows/f')).body.error.code).toBe('GUSH_READ_ONLY');
  expect((await site.get('/api/flows/f')).status).toBe('failed');
});

test('lets authorize name the user, limit them or refuse', async () => {
  const gush = memoryGush();
  const grants: Record<string, any> = {
    editor: { user: 'editor' },
    guest: { user: 'guest', readOnly: true },
    refused: new Response(null, { status: 403 }),
  };
  const site = await siteOf(gush, {
    token: undefined,
    authorize: async (request) => grants[request.headers.get('x-user')!],
  });
  const flow = await gush.start(Release);
  const approve = async (user: string) =>
    (await site.send('POST', `/api/flows/${flow.id}/approve`, { gate: 'Review', by: 'other' }, { 'x-user': user }))
      .status;
  expect([await approve('nobody'), await approve('refused'), await approve('guest'), await approve('editor')]).toEqual([
    401, 401, 403, 200,
  ]);
  expect((await flow.job('Review')).decision?.by).toBe('editor');
});
