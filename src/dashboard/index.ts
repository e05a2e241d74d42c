/** The dashboard as a handler for node:http, Express, Fastify, Hono and anything that speaks `fetch`. */
import type { IncomingMessage, ServerResponse } from 'node:http';
import { getRequestListener } from '@hono/node-server';
import { isGush } from '../engine/client/gush.js';
import { ValidationError } from '../engine/errors.js';
import type { Gush } from '../index.js';
import { createApp } from './app.js';
import { configOf, type DashboardOptions } from './options.js';

export type { Activity, AgedQueue, ClassActivity } from '../engine/activity/report.js';
export type { FlowDetail, JobDetail } from './api/types.js';
export type { DashboardOptions, Grant, Panel } from './options.js';

/** The parts of each framework that are used, so that no one needs another's types. */
interface ExpressRequest extends IncomingMessage {
  baseUrl?: string;
  originalUrl?: string;
  body?: unknown;
  rawBody?: unknown;
}

interface HonoContext {
  req: { raw: Request; routePath: string; text(): Promise<string> };
}

interface FastifyScope {
  prefix: string;
  removeAllContentTypeParsers(): void;
  addContentTypeParser(
    type: string,
    parse: (request: unknown, body: unknown, done: (error: null) => void) => void,
  ): void;
  all(path: string, handle: (request: { raw: IncomingMessage }, reply: FastifyReply) => Promise<void>): void;
}

interface FastifyReply {
  raw: ServerResponse;
  hijack(): void;
}

export interface Dashboard {
  /** `createServer(board)`, or Express's `app.use('/gush', board)`. */
  (request: IncomingMessage, response: ServerResponse): void;
  /** `app.register(board.fastify, { prefix: '/gush' })` */
  fastify: (scope: object) => Promise<void>;
  /** `app.all('/gush/*', board.hono)` */
  hono: (context: HonoContext) => Promise<Response>;
  fetch: (request: Request) => Promise<Response>;
}

const depthOf = (prefix: string): number => prefix.split('/').filter(Boolean).length;

/** Throws unless it is given a `token` or an `authorize` function. */
export function dashboard(gush: Gush, options: DashboardOptions = {}): Dashboard {
  if (!isGush(gush)) throw new ValidationError('dashboard() takes a Gush first: dashboard(gush, { token }).');
  const config = configOf(options);
  const app = createApp(gush, config);

  const answer = async (request: Request, prefix: string | undefined, native: unknown): Promise<Response> => {
    const isUnderBase = `${new URL(request.url).pathname}/`.startsWith(`${config.basePath}/`);
    return app.fetch(request, { depth: depthOf(prefix || (isUnderBase ? config.basePath : '')), native });
  };
  const answerNode = (
    request: IncomingMessage,
    response: ServerResponse,
    prefix?: string,
    native: unknown = request,
  ): Promise<void> =>
    getRequestListener(
      // No `Request` can have this method.
      (web) => (web.method === 'TRACE' ? new Response(null, { status: 405 }) : answer(standard(web), prefix, native)),
      { overrideGlobalObjects: false },
    )(request, response);

  function handler(request: ExpressRequest, response: ServerResponse): void {
    if (request.baseUrl) request.url = request.originalUrl;
    if (request.readableEnded) restoreBody(request);
    void answerNode(request, response, request.baseUrl);
  }

  return Object.assign(handler, {
    fetch: (request: Request) => answer(request, undefined, request),

    async hono(context: HonoContext) {
      const { raw, routePath } = context.req;
      const { url, method, headers } = raw;
      // Hono keeps a body that a middleware has read.
      const request = raw.bodyUsed ? new Request(url, { method, headers, body: await context.req.text() }) : raw;
      return answer(request, routePath.replace(/\/?\*$/, ''), context);
    },

    async fastify(given: object) {
      const scope = given as FastifyScope;
      // Within this plugin only, bodies are left unread.
      scope.removeAllContentTypeParsers();
      scope.addContentTypeParser('*', (_request, _body, done) => done(null));
      for (const path of ['/', '/*']) {
        scope.all(path, (request, reply) => {
          reply.hijack();
          return answerNode(request.raw, reply.raw, scope.prefix, request);
        });
      }
    },
  });
}

/** A body parser has drained the stream. Hono's adapter reads `rawBody` in its place. */
function restoreBody(request: ExpressRequest): void {
  const { body = '' } = request;
  request.rawBody = Buffer.isBuffer(body) ? body : Buffer.from(typeof body === 'string' ? body : JSON.stringify(body));
}

/** The adapter's stand-in passes for a `Request` only where it may replace the host application's global class. */
function standard({ url, method, headers, body }: Request): Request {
  return new Request(url, { method, headers, body, duplex: 'half' });
}
