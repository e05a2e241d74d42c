/** Who may read, and who may change. */
import { createHmac, timingSafeEqual } from 'node:crypto';
import type { Context, MiddlewareHandler } from 'hono';
import { getCookie } from 'hono/cookie';
import type { Config } from './options.js';
import { RequestError } from './refusals.js';

export interface Env {
  /** `depth` is the number of path segments that belong to the host application. */
  Bindings: { depth: number; native: unknown };
  Variables: { user: string | undefined; readOnly: boolean };
}

const SESSION_SECONDS = 7 * 86_400;
const sign = (key: string, text: string): string => createHmac('sha256', key).update(text).digest('base64url');

/** Takes the same time wherever the texts differ. */
export function isSecret(given: string | undefined, secret: string | undefined): boolean {
  if (given === undefined || secret === undefined) return false;
  return timingSafeEqual(Buffer.from(sign(secret, given)), Buffer.from(sign(secret, secret)));
}

export function hasBearer(c: Context, token: string | undefined): boolean {
  return isSecret(/^Bearer +(\S+)$/i.exec(c.req.header('Authorization') ?? '')?.[1], token);
}

export function unauthorized(): RequestError {
  return new RequestError('GUSH_UNAUTHORIZED', 'Send a valid token as "Authorization: Bearer TOKEN", or sign in.');
}

/** Cookies ignore ports, so each dashboard on a host needs a name of its own. */
const cookieName = (token: string): string => `gush_${sign(token, 'cookie').slice(0, 8)}`;

/** The cookie holds a signed expiry, never the token. With no `Path`, it covers wherever the dashboard is mounted. */
export function setSession(c: Context, token: string, seconds = SESSION_SECONDS): void {
  const expiry = Date.now() + seconds * 1000;
  const isSecure = c.req.url.startsWith('https:') || c.req.header('X-Forwarded-Proto') === 'https';
  const attributes = `Max-Age=${seconds}; HttpOnly; SameSite=Strict${isSecure ? '; Secure' : ''}`;
  c.header('Set-Cookie', `${cookieName(token)}=${expiry}.${sign(token, `session ${expiry}`)}; ${attributes}`);
}

export function hasSession(c: Context, token: string | undefined): boolean {
  if (token === undefined) return false;
  const [expiry, signature] = getCookie(c, cookieName(token))?.split('.') ?? [];
  return Number(expiry) > Date.now() && isSecret(signature, sign(token, `session ${expiry}`));
}

export function authenticate({ token, authorize, readOnly }: Config): MiddlewareHandler<Env> {
  return async (c, next) => {
    const grant = hasBearer(c, token) || hasSession(c, token) || (await authorize?.(c.req.raw, c.env.native));
    // Nothing else that is truthy counts: it may be a response that was meant to refuse.
    const named = typeof grant === 'object' && typeof grant?.user === 'string' ? grant : undefined;
    if (grant !== true && !named) throw unauthorized();
    c.set('user', named?.user);
    c.set('readOnly', readOnly || Boolean(named?.readOnly));
    await next();
  };
}

const isChange = (c: Context): boolean => c.req.method !== 'GET' && c.req.method !== 'HEAD';

/** A browser's own verdict holds behind a proxy that rewrites `Host`. Other clients send neither header. */
function isSameOrigin(c: Context): boolean {
  const [site, origin] = [c.req.header('Sec-Fetch-Site'), c.req.header('Origin')];
  if (site !== undefined) return site === 'same-origin';
  return origin === undefined || (URL.canParse(origin) && new URL(origin).host === new URL(c.req.url).host);
}

export const refuseOtherOrigins: MiddlewareHandler<Env> = async (c, next) => {
  if (isChange(c) && !isSameOrigin(c)) {
    throw new RequestError('GUSH_OTHER_ORIGIN', 'A page of another origin may not change anything.');
  }
  await next();
};

export const enforceReadOnly: MiddlewareHandler<Env> = async (c, next) => {
  if (isChange(c) && c.get('readOnly')) throw new RequestError('GUSH_READ_ONLY', 'This dashboard is read-only.');
  await next();
};
