import { getRequestListener } from '@hono/node-server';
import express from 'express';
import fastify from 'fastify';
import { type Dashboard, dashboard, type DashboardOptions } from 'gush/dashboard';
import { Hono } from 'hono';
import { expect, onTestFinished, test } from 'vitest';
import { memoryGush } from '../support/backends.ts';
import { clientOf, Release, serve, TOKEN } from './site.ts';

const BASE = '/admin/api';
const serveFetch = (answer: (request: Request) => unknown) =>
  serve(getRequestListener(answer, { overrideGlobalObjects: false }));

const HOSTS: Record<string, [mount: (board: Dashboard) => Promise<string>, options?: DashboardOptions]> = {
  'node:http': [serve, { basePath: BASE }],
  fetch: [(board) => serveFetch(board.fetch), { basePath: `${BASE}/` }],
  Express: [(board) => serve(express().use(BASE, board))],
  'Express, in a router behind body parsers': [
    (board) =>
      serve(express().use(express.json(), express.urlencoded()).use('/admin', express.Router().use('/api', board))),
  ],
  'Express, behind a raw parser': [
    (board) =>
      serve(
        express()
          .use(express.raw({ type: '*/*' }))
          .use(BASE, board),
      ),
  ],
  Fastify: [
    (board) => {
      const app = fastify({ forceCloseConnections: true });
      onTestFinished(() => app.close());
      return app.register(board.fastify, { prefix: BASE }).listen({ host: '127.0.0.1', port: 0 });
    },
  ],
  Hono: [(board) => serveFetch(new Hono().all(`${BASE}/*`, board.hono).fetch)],
  'Hono, in a sub-app behind a middleware that reads the body': [
    (board) => {
      const app = new Hono().use(async (c, next) => {
        if (c.req.method === 'POST') await c.req.text();
        await next();
      });
      return serveFetch(app.route('/:tenant', new Hono().all('/api/*', board.hono)).fetch);
    },
  ],
};

test.each(Object.keys(HOSTS))('mounts in %s', async (name) => {
  const [mount, options] = HOSTS[name]!;
  const gush = memoryGush().register(Release);
  const { Response: before } = globalThis;
  const site = clientOf((await mount(dashboard(gush, { token: TOKEN, maxBody: 2000, ...options }))) + BASE);

  for (const address of [site.url, `${site.url}/`, `${site.url}?token=${TOKEN}`]) {
    const page = await fetch(address);
    expect(page.url).toBe(`${site.url}/`);
    const script = await fetch(new URL(/src="([^"]+)"/.exec(await page.text())![1]!, page.url));
    expect([script.status, script.headers.get('content-type')]).toEqual([200, expect.stringContaining('javascript')]);
  }
  expect((await fetch(`${site.url}/api/flows`)).status).toBe(401);
  expect((await site.post('/api/flows', { workflow: 'Release', id: 'é/100%' })).status).toBe(201);
  expect((await site.post(`/api/flows/${encodeURIComponent('é/100%')}/stop`)).body.status).toBe('stopped');
  expect((await site.post('/api/flows', { workflow: 'x'.repeat(3000) })).status).toBe(413);
  expect(await site.get('/api/flows/')).toMatchObject([{ id: 'é/100%' }]);
  expect(globalThis.Response).toBe(before);
});

test("gives authorize the framework's own request", async () => {
  const board = dashboard(memoryGush(), {
    authorize: (_request, native) => (native as express.Request).query.range === '24h',
  });
  const url = await serve(express().use('/gush', board));
  const statusOf = async (range: string) => (await fetch(`${url}/gush/api/activity?range=${range}`)).status;
  expect([await statusOf('24h'), await statusOf('1h')]).toEqual([200, 401]);
});
