/** Every failure is answered as `{ error: { name, code, message } }`, with a status that fits. */
import type { Context } from 'hono';
import type { ContentfulStatusCode } from 'hono/utils/http-status';
import { GushError, isGushError } from '../engine/errors.js';
import type { Gush } from '../index.js';

const STATUSES = {
  GUSH_VALIDATION: 400,
  GUSH_DEFINITION: 400,
  GUSH_SERIALIZATION: 400,
  GUSH_UNKNOWN_CLASS: 400,
  GUSH_UNAUTHORIZED: 401,
  GUSH_READ_ONLY: 403,
  GUSH_OTHER_ORIGIN: 403,
  GUSH_NO_ROUTE: 404,
  GUSH_FLOW_NOT_FOUND: 404,
  GUSH_JOB_NOT_FOUND: 404,
  GUSH_WRONG_METHOD: 405,
  GUSH_FLOW_CONFLICT: 409,
  GUSH_FLOW_OVERLAP: 409,
  GUSH_FLOW_STATE: 409,
  GUSH_LIMIT: 413,
  GUSH_NOT_JSON: 415,
  GUSH_BACKEND: 503,
  GUSH_FORMAT: 503,
} as const;

/** A request that is turned down before it reaches the engine. */
export class RequestError extends GushError {
  override name = 'RequestError';

  constructor(code: keyof typeof STATUSES, message: string) {
    super(message);
    this.code = code;
  }
}

export function answerError(gush: Gush, error: unknown, c: Context): Response {
  if (!isGushError(error)) {
    gush.runtime.warn('A request to the dashboard failed', error, { method: c.req.method, path: c.req.path });
    const message = "The request failed unexpectedly. The server's log has the cause.";
    return c.json({ error: { name: 'Error', code: 'GUSH_ERROR', message } }, 500);
  }
  const { name, code, message } = error;
  const status = (STATUSES as Record<string, ContentfulStatusCode>)[code] ?? 500;
  if (status === 401) c.header('WWW-Authenticate', 'Bearer realm="gush"');
  return c.json({ error: { name, code, message } }, status);
}
