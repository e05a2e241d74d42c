/** The page's static files, and the opening link. */
import { readdirSync, readFileSync } from 'node:fs';
import { Hono } from 'hono';
import { getMimeType } from 'hono/utils/mime';
import { type Env, hasBearer, hasSession, isSecret, setSession, unauthorized } from './access.js';

const PUBLIC = new URL('public/', import.meta.url);

export function pageRoutes(token: string | undefined): Hono<Env> {
  const app = new Hono<Env>();
  const page = readFileSync(new URL('index.html', PUBLIC), 'utf8');

  // Redirects are relative, like every address in the page, so they hold behind a proxy that strips a prefix.
  app.get('/', (c) => {
    const { pathname, search, searchParams } = new URL(c.req.url);
    if (!pathname.endsWith('/')) return c.redirect(`./${pathname.split('/').at(-1)}/${search}`);
    const given = searchParams.get('token');
    if (given === null) return c.html(page);
    if (isSecret(given, token)) setSession(c, token!);
    return c.redirect('./', 303);
  });

  for (const name of readdirSync(new URL('assets/', PUBLIC))) {
    const bytes = readFileSync(new URL(`assets/${name}`, PUBLIC));
    const headers = { 'Content-Type': getMimeType(name)!, 'Cache-Control': 'max-age=31536000, immutable' };
    app.get(`/assets/${name}`, (c) => c.body(bytes, 200, headers));
  }

  if (token === undefined) return app;
  app.post('/session', (c) => {
    if (!hasBearer(c, token)) throw unauthorized();
    setSession(c, token);
    return c.json({ signedIn: true });
  });
  app.delete('/session', (c) => {
    if (!hasSession(c, token)) throw unauthorized();
    setSession(c, token, 0);
    return c.json({ signedIn: false });
  });
  return app;
}
