import { once } from 'node:events';
import { createServer, type RequestListener } from 'node:http';
import type { AddressInfo } from 'node:net';
import { type Gush, Job, Workflow } from 'gush';
import { dashboard, type DashboardOptions } from 'gush/dashboard';
import { onTestFinished } from 'vitest';

export const TOKEN = 'open-sesame';
export const PATIENTLY = { timeout: 30_000 };

export class Fetch extends Job<{ title: string }> {
  perform() {
    return { pages: 3 };
  }
}

/** Fails once, with its title in everything that a job can write. */
export class Index extends Job<{ title: string }> {
  label() {
    return this.params.title;
  }

  async perform() {
    this.log(`indexing ${this.params.title}`);
    this.setProperties({ title: this.params.title, size: this.params.title.length });
    if (this.attempt === 1) throw new Error(`No index for ${this.params.title}`);
    return 'indexed';
  }
}

export class Announce extends Job {
  perform() {
    return 'announced';
  }
}

export class Publish extends Workflow {
  configure(title: string) {
    if (title === '') throw new RangeError('A book needs a title');
    const fetched = this.run(Fetch, { params: { title } });
    const indexed = this.run(Index, { params: { title }, after: fetched, queue: 'search' });
    this.run(Announce, { after: indexed });
  }
}

export class Release extends Workflow {
  configure() {
    this.run(Announce, { after: this.gate('Review') });
  }
}

export class Fan extends Workflow {
  configure(width: number) {
    this.map(Announce, { name: 'Each', over: Array.from({ length: width }, (_, at) => at) });
  }
}

export async function serve(handler: RequestListener) {
  const server = createServer(handler).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

export function clientOf(url: string) {
  async function send(method: string, path: string, body?: unknown, headers: Record<string, string> = {}) {
    const response = await fetch(url + path, {
      method,
      headers: {
        authorization: `Bearer ${TOKEN}`,
        ...(body !== undefined && { 'content-type': 'application/json' }),
        ...headers,
      },
      ...(body !== undefined && { body: typeof body === 'string' ? body : JSON.stringify(body) }),
    });
    const text = await response.text();
    const isJson = response.headers.get('content-type')?.includes('json');
    return { status: response.status, headers: response.headers, body: (isJson ? JSON.parse(text) : text) as any };
  }
  return {
    url,
    send,
    get: async (path: string) => (await send('GET', path)).body,
    post: (path: string, body?: unknown) => send('POST', path, body),
  };
}

export async function siteOf(gush: Gush, options: DashboardOptions = {}) {
  gush.register(Publish, Release, Fan, Fetch, Index, Announce);
  return clientOf(await serve(dashboard(gush, { token: TOKEN, ...options })));
}

export async function failedFlow(gush: Gush, title = 'Emma', id?: string) {
  return gush.run(await gush.create(Publish, { args: [title], id }));
}
