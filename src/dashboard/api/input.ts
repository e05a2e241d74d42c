/** Reading a request. The engine checks the values; this checks their form. */
import type { Context } from 'hono';
import { ValidationError } from '../../engine/errors.js';
import { checkChoice, checkInteger, checkObject, checkOptions } from '../../engine/values/check.js';
import { RequestError } from '../refusals.js';

const MOST_PER_PAGE = 1000;

export function parseJson(text: string, what: string): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    throw new ValidationError(`${what} is not valid JSON: ${(error as Error).message}`);
  }
}

/** An empty parameter counts as left out. One that is repeated is joined with commas. */
export function queryOf<Key extends string>(c: Context, known: readonly Key[]): Partial<Record<Key, string>> {
  const given = Object.entries(c.req.queries()).map(([key, values]) => [key, values.join(',') || undefined]);
  return checkOptions(Object.fromEntries(given), known, 'this address') as Partial<Record<Key, string>>;
}

export function integerOf(text: string, what: string, least: number, most?: number): number {
  return checkInteger(/^-?\d+$/.test(text) ? Number(text) : text, what, least, most);
}

export function flagOf(text: string | undefined, what: string): boolean {
  return text !== undefined && checkChoice(text, what, ['true', 'false']) === 'true';
}

export function pageOf({ offset = '0', limit = '100' }: { offset?: string; limit?: string }): {
  offset: number;
  limit: number;
} {
  return { offset: integerOf(offset, 'offset', 0), limit: integerOf(limit, 'limit', 0, MOST_PER_PAGE) };
}

/** No body is the same as `{}`. */
export async function bodyOf(c: Context, known: readonly string[]): Promise<Record<string, unknown>> {
  const text = await c.req.text();
  if (text === '') return {};
  if (!/^application\/json\s*(;|$)/i.test(c.req.header('Content-Type') ?? '')) {
    throw new RequestError('GUSH_NOT_JSON', 'Send the body as JSON, with "Content-Type: application/json".');
  }
  return checkOptions(checkObject(parseJson(text, 'The body'), 'The body'), known, 'this request');
}

/** The query's parameter wins over the path's, since URLs cannot hold `..` and some proxies decode `%2F`. */
export function nameOf(c: Context, parameter: 'id' | 'name'): string {
  return c.req.query(parameter) ?? c.req.param(parameter)!;
}
