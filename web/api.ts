import { createContext, use } from 'react';
import useSWR, { mutate } from 'swr';
import type { PageSettings } from '../src/dashboard/api/types.js';
import { type Query, searchOf } from './route.js';

export class ApiError extends Error {
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

export interface Answer<Data> {
  data: Data;
  headers: Headers;
}

export async function request<Data>(url: string, init?: RequestInit): Promise<Answer<Data>> {
  const response = await fetch(url, init).catch(() => {
    throw new ApiError(0, 'The server does not answer.');
  });
  if (response.ok) return { data: await response.json(), headers: response.headers };
  if (response.status === 401 && url.startsWith('api/') && url !== SETTINGS) void mutate(SETTINGS);
  // A proxy's error page is not JSON.
  const body = await response.json().catch(() => undefined);
  throw new ApiError(response.status, body?.error?.message ?? `The server answered ${response.status}.`);
}

export function post<Data>(url: string, body: object = {}): Promise<Answer<Data>> {
  return request(url, { method: 'POST', headers: { 'Content-Type': 'application/json' }, body: JSON.stringify(body) });
}

export const refreshAll = (): Promise<unknown> => mutate(() => true);

export interface Reading<Data> extends Partial<Answer<Data>> {
  error: ApiError | undefined;
}

/** Reads an address, and again at each refresh while the tab is visible. */
export function useApi<Data>(url: string | null): Reading<Data> {
  const { data: answer, error } = useSWR<Answer<Data>, ApiError>(url, request<Data>);
  return { ...answer, error };
}

export const SETTINGS = 'api/settings';
export const Settings = createContext<PageSettings | null>(null);
export const useSettings = (): PageSettings => use(Settings)!;

/** Ids and names go in the query, where no proxy rewrites them. */
export function flowUrl(id: string, rest = '', query: Query = {}): string {
  return `api/flows/-${rest}${searchOf({ id, ...query })}`;
}

export function actionUrl(kind: 'queues' | 'schedules', name: string, action: string): string {
  return `api/${kind}/-/${action}${searchOf({ name })}`;
}
