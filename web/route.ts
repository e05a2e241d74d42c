/** Views live in the URL's fragment, so the page works under any path. */
import { useSyncExternalStore } from 'react';

export type Query = Record<string, string | number | boolean | null | undefined>;

export interface Route {
  path: string[];
  query: Partial<Record<string, string>>;
  /** The address of this view with some parameters changed. Any change but to `offset` goes to the first page. */
  with(changes: Query): string;
}

export function searchOf(query: Query): string {
  const pairs = Object.entries(query).flatMap(([key, value]) => (value ? [[key, String(value)]] : []));
  return pairs.length > 0 ? `?${new URLSearchParams(pairs).toString()}` : '';
}

export function href(path: string[], query: Query = {}): string {
  return `#/${path.map(encodeURIComponent).join('/')}${searchOf(query)}`;
}

export const flowHref = (id: string, query?: Query): string => href(['flows', id], query);
export const jobHref = (flowId: string, name: string): string => href(['flows', flowId, 'jobs', name]);

export function go(address: string): void {
  location.hash = address;
}

function subscribe(listener: () => void): () => void {
  addEventListener('hashchange', listener);
  return () => removeEventListener('hashchange', listener);
}

function pathOf(text: string): string[] {
  try {
    return text.split('/').filter(Boolean).map(decodeURIComponent);
  } catch {
    return [text];
  }
}

export function useRoute(): Route {
  const hash = useSyncExternalStore(subscribe, () => location.hash);
  const [, text = '', search] = /^#?([^?]*)(.*)/.exec(hash)!;
  const [path, query] = [pathOf(text), Object.fromEntries(new URLSearchParams(search))];
  return { path, query, with: (changes) => href(path, { ...query, offset: null, ...changes }) };
}
