/** What this browser's user has chosen. */
import { useSyncExternalStore } from 'react';

export interface Preferences {
  theme?: string;
  /** Milliseconds, or 0 for never. */
  refresh?: string;
}

const KEY = 'gush.preferences';
const listeners = new Set<() => void>();
let current = JSON.parse(localStorage.getItem(KEY) ?? '{}') as Preferences;

function applyTheme(): void {
  document.documentElement.dataset.theme = current.theme ?? '';
}
applyTheme();

export function prefer(changes: Preferences): void {
  current = { ...current, ...changes };
  localStorage.setItem(KEY, JSON.stringify(current));
  applyTheme();
  for (const listener of listeners) listener();
}

function subscribe(listener: () => void): () => void {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

export const usePreferences = (): Preferences => useSyncExternalStore(subscribe, () => current);
