import { readdirSync, readFileSync } from 'node:fs';
import { FORMAT_VERSION } from '../../engine/backend.js';
import { type Dialect, expand } from './dialect.js';

const SHARED = new URL('migrations/', import.meta.url);

/**
 * The script that takes a store from a version to the current one, to be run in one transaction. A migration is the
 * files whose names begin with its number: first the shared ones, then the dialect's.
 */
export function upgradeScript(dialect: Dialect, from: number): string {
  const steps: string[] = [];
  for (let version = from + 1; version <= FORMAT_VERSION; version++) {
    steps.push(...filesOf(SHARED, version), ...filesOf(dialect.migrations, version));
    steps.push(`UPDATE {format} SET version = ${version};`);
  }
  return expand(steps.join('\n'), dialect);
}

function filesOf(folder: URL, version: number): string[] {
  return readdirSync(folder)
    .filter((name) => Number.parseInt(name, 10) === version)
    .toSorted()
    .map((name) => readFileSync(new URL(name, folder), 'utf8'));
}
