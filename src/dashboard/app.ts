/** The dashboard's routes, in the order in which a request meets them. */
import { Hono } from 'hono';
import { bodyLimit } from 'hono/body-limit';
import { secureHeaders } from 'hono/secure-headers';
import { getPath } from 'hono/utils/url';
import type { Gush } from '../index.js';
import { authenticate, enforceReadOnly, type Env, refuseOtherOrigins } from './access.js';
import { flowRoutes } from './api/flows.js';
import { jobRoutes } from './api/jobs.js';
import { systemRoutes } from './api/system.js';
import { answerHealth, answerMetrics } from './metrics.js';
import type { Config } from './options.js';
import { pageRoutes } from './page.js';
import { Readings } from './readings.js';
import { answerError, RequestError } from './refusals.js';

const [SELF, NONE] = [["'self'"], ["'none'"]];

const HEADERS = secureHeaders({
  contentSecurityPolicy: {
    defaultSrc: NONE,
    scriptSrc: SELF,
    styleSrc: SELF,
    imgSrc: SELF,
    connectSrc: SELF,
    baseUri: NONE,
    formAction: NONE,
    frameAncestors: NONE,
  },
  xFrameOptions: 'DENY',
  // Under `no-referrer` a browser may send its own page's changes with `Origin: null`.
  referrerPolicy: 'same-origin',
  // It would bind the whole host, which is not the dashboard's to decide.
  strictTransportSecurity: false,
});

function pathWithin(request: Request, depth: number): string {
  const segments = getPath(request).split('/');
  return `/${segments.slice(depth + 1).join('/')}`.replace(/(?<=.)\/$/, '');
}

export function createApp(gush: Gush, config: Config): Hono<Env> {
  const readings = new Readings(gush);
  const app = new Hono<Env>({ getPath: (request, options) => pathWithin(request, options!.env!.depth) });
  const tooLarge = (): never => {
    throw new RequestError('GUSH_LIMIT', `The body is too large: the dashboard's maxBody is ${config.maxBody} bytes.`);
  };

  app.onError((error, c) => answerError(gush, error, c));
  app.use(HEADERS, refuseOtherOrigins, async (c, next) => {
    c.header('Cache-Control', 'no-store');
    await next();
  });
  app.get('/healthz', (c) => answerHealth(c, readings));
  app.route('/', pageRoutes(config.token));

  app.use(authenticate(config), enforceReadOnly, bodyLimit({ maxSize: config.maxBody, onError: tooLarge }));
  app.on(['POST', 'DELETE'], '*', async (_c, next) => {
    await next();
    readings.shared.clear();
  });
  app.get('/metrics', (c) => answerMetrics(c, readings));
  app.route('/api/flows', flowRoutes(readings));
  app.route('/api', jobRoutes(readings, config.panels));
  app.route('/api', systemRoutes(readings, config));
  config.scripts.forEach((source, at) =>
    app.get(`/scripts/${at}.js`, (c) => c.body(source, 200, { 'Content-Type': 'text/javascript; charset=utf-8' })),
  );

  app.notFound((c) => {
    const { method, path } = c.req;
    const allowed = ['GET', 'POST', 'DELETE']
      .filter((other) => app.router.match(other, path)[0].some(([[, route]]) => route.path !== '/*'))
      .join(', ');
    if (!allowed) throw new RequestError('GUSH_NO_ROUTE', `There is nothing at ${path}.`);
    c.header('Allow', allowed);
    throw new RequestError('GUSH_WRONG_METHOD', `${path} takes ${allowed}, not ${method}.`);
  });
  return app;
}
