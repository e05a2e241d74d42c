import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import { GushfileError } from '../engine/errors.js';
import { findUp, GUSHFILE_NAMES } from '../engine/runtime/project.js';

export { GUSHFILE_NAMES };

/** The file that is named, here or by `GUSHFILE`, which must exist; else the nearest Gushfile, if there is one. */
export function findGushfile(named = process.env.GUSHFILE): string | undefined {
  if (!named) return findUp(process.cwd(), GUSHFILE_NAMES);
  const path = resolve(named);
  const entry = statSync(path, { throwIfNoEntry: false });
  if (entry?.isFile()) return path;
  throw new GushfileError(
    entry
      ? `${path} is not a file. Name the Gushfile itself with --gushfile or GUSHFILE.`
      : `There is no Gushfile at ${path}. Check the path in --gushfile or GUSHFILE.`,
  );
}
