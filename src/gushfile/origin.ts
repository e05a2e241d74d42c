/** Finds the line of the user's code that an error came from. */
import { isAbsolute, relative } from 'node:path';
import { fileURLToPath } from 'node:url';

const OWN_FOLDERS = ['../', '../../bin/'].map((path) => fileURLToPath(new URL(path, import.meta.url)));
const FRAME = /^\s+at (?:async )?(?:[^(/\\]*\()?(.+?):(\d+):\d+\)?$/gm;

/** From the current folder if it is inside it, which is shorter to read. */
export function shortPath(path: string): string {
  const short = relative(process.cwd(), path);
  return short.startsWith('..') ? path : short;
}

/** `file:line` of the first frame that is neither gush's nor a dependency's. */
export function originOf(error: unknown): string | undefined {
  const { stack } = Object(error) as { stack?: unknown };
  if (typeof stack !== 'string') return undefined;
  for (const [, file = '', line] of stack.matchAll(FRAME)) {
    const path = file.startsWith('file:///') ? fileURLToPath(file) : file;
    const isForeign = /[/\\]node_modules[/\\]/.test(path) || OWN_FOLDERS.some((folder) => path.startsWith(folder));
    if (isAbsolute(path) && !isForeign) return `${shortPath(path)}:${line}`;
  }
  return undefined;
}
