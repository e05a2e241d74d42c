import { existsSync } from 'node:fs';
import { dirname, isAbsolute, join, sep } from 'node:path';
import { fileURLToPath } from 'node:url';

export const GUSHFILE_NAMES = ['ts', 'mts', 'js', 'mjs', 'cjs'].map((extension) => `Gushfile.${extension}`);

const OWN_FOLDER = fileURLToPath(new URL('../../', import.meta.url));

/** The first of these files in the folder or one above it. */
export function findUp(folder: string, names: string[]): string | undefined {
  const found = names.map((name) => join(folder, name)).find((path) => existsSync(path));
  return found ?? (dirname(folder) === folder ? undefined : findUp(dirname(folder), names));
}

/** The folder of the application code that called gush. Unlike the current folder, it is the same on every run. */
export function callerFolder(): string {
  // oxlint-disable-next-line typescript/unbound-method -- it is only put back
  const { prepareStackTrace } = Error;
  Error.prepareStackTrace = (_error, sites) => sites.map((site) => site.getFileName() ?? '');
  const files = [new Error().stack ?? []].flat();
  Error.prepareStackTrace = prepareStackTrace;
  const caller = files
    .map((file) => (file.startsWith('file:') ? fileURLToPath(file) : file))
    .find((path) => isAbsolute(path) && !path.startsWith(OWN_FOLDER) && !path.includes(`${sep}node_modules${sep}`));
  return caller === undefined ? process.cwd() : dirname(caller);
}

/** The package that holds the nearest Gushfile, so that code in a package below it agrees with the CLI. */
export function projectRoot(folder: string): string {
  const gushfile = findUp(folder, GUSHFILE_NAMES);
  const home = gushfile === undefined ? folder : dirname(gushfile);
  const manifest = findUp(home, ['package.json']);
  return manifest === undefined ? home : dirname(manifest);
}
