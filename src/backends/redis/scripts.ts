import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';

export type ScriptName =
  | 'amend-leases'
  | 'claim'
  | 'count-flows'
  | 'drain'
  | 'due-leases'
  | 'inspect'
  | 'leases-of'
  | 'list-flows'
  | 'now'
  | 'put-entry'
  | 'read-entries'
  | 'read-flows'
  | 'read-jobs'
  | 'scan-jobs'
  | 'stage'
  | 'write';

function read(path: string): string {
  return readFileSync(new URL(`lua/${path}.lua`, import.meta.url), 'utf8');
}

/**
 * A script with the files that its `--include` line names. A bare `#!lua` makes a full Redis refuse the script before
 * it starts, rather than halfway; `evenIfFull` lifts that for a call that frees memory.
 */
function loadScript(name: ScriptName, evenIfFull: boolean): string {
  const source = read(name).replace(/^--include (.*)$/m, (_, names: string) =>
    names
      .split(' ')
      .map((shared) => read(`shared/${shared}`))
      .join('\n'),
  );
  return evenIfFull ? source.replace(/^#!lua$/m, '#!lua flags=allow-oom') : source;
}

const loaded = { refusedIfFull: new Map<ScriptName, Script>(), evenIfFull: new Map<ScriptName, Script>() };

export interface Script {
  source: string;
  sha: string;
}

export function scriptOf(name: ScriptName, evenIfFull: boolean): Script {
  const scripts = evenIfFull ? loaded.evenIfFull : loaded.refusedIfFull;
  if (!scripts.has(name)) {
    const source = loadScript(name, evenIfFull);
    scripts.set(name, { source, sha: createHash('sha1').update(source).digest('hex') });
  }
  return scripts.get(name)!;
}
