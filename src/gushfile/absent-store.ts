import { existsSync } from 'node:fs';
import type { Gush } from '../engine/client/gush.js';
import { isGushError } from '../engine/errors.js';
import { resolveTarget } from '../engine/runtime/target.js';

/** If the backend is a SQLite file that does not exist, puts an empty one in memory in its place, and answers the path. */
export function standInForAbsentStore(gush: Gush): string | undefined {
  if (gush.runtime.connection.isOpen) return undefined;
  try {
    const target = resolveTarget(gush.runtime.config, gush.runtime.home);
    if (target.kind !== 'sqlite' || target.path === ':memory:' || existsSync(target.path)) return undefined;
    gush.override({ url: 'sqlite::memory:' });
    return target.path;
  } catch (error) {
    // It comes again when the backend is used, which a command may never do.
    if (isGushError(error, 'GUSH_SETTINGS')) return undefined;
    throw error;
  }
}
