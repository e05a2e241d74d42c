import type { Context } from 'hono';
import { showAsJson } from '../../engine/values/printable.js';

/** For answers that hold users' values, which a serializer may have kept in forms that JSON lacks. */
export function answer(
  c: Context,
  value: unknown,
  status: 200 | 201 = 200,
  headers: Record<string, string> = {},
): Response {
  return c.body(JSON.stringify(value, showAsJson), status, { 'Content-Type': 'application/json', ...headers });
}
