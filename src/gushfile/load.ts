import { createRequire } from 'node:module';
import { dirname, posix, resolve } from 'node:path';
import { inspect } from 'node:util';
import type * as Jiti from 'jiti';
import { Gush, isGush } from '../engine/client/gush.js';
import { isRunnableClass } from '../engine/definition/classes.js';
import { GushfileError, isGushError } from '../engine/errors.js';
import * as library from '../index.js';
import { decoratedFields } from './decorators.js';
import { optionalArguments } from './optional.js';
import { originOf, shortPath } from './origin.js';

type Exports = Record<string, unknown>;

const require = createRequire(import.meta.url);
const exported = new WeakMap<Gush, Exports>();
/** How jiti words a syntax error. */
const PARSE_FAILURE = /^\w+: (?:\w+: )?([^]*?)\s*\n (.+):(\d+):\d+$/;

/** Lets a Gushfile import `gush` where it is not installed. A subpath loads only if it is imported. */
function ownModules(): Exports {
  const modules = { gush: library };
  for (const subpath of Object.keys((require('../../package.json') as { exports: Exports }).exports)) {
    const name = posix.join('gush', subpath);
    if (!(name in modules)) Object.defineProperty(modules, name, { enumerable: true, get: () => require(name) });
  }
  return modules;
}

/** The exported values, with those of `export * as`, and of CommonJS, whose exports arrive as the default. */
function exportedValues(exports: Exports): unknown[] {
  const modules = new Set([exports]);
  const values = new Set<unknown>();
  for (const module of modules) {
    for (const [name, value] of Object.entries(module)) {
      values.add(value);
      if (typeof value !== 'object' || value === null) continue;
      const isModule = '__esModule' in value || Object.prototype.toString.call(value) === '[object Module]';
      if (isModule || name === 'default') modules.add(value as Exports);
    }
  }
  return [...values];
}

function gushOf(exports: Exports, values: unknown[]): Gush {
  const preferred = [exports.default, (exports.default as Exports | undefined)?.default].find(isGush);
  const [named, another] = values.filter(isGush);
  if (!preferred && another) throw new GushfileError('It exports several Gush objects. Make one the default export.');
  return preferred ?? named ?? new Gush();
}

function loadFailure(path: string, cause: unknown): GushfileError {
  const fail = (where: string, what: string): GushfileError =>
    new GushfileError(`Cannot load the Gushfile: ${where}: ${what}`, { cause });
  if (!(cause instanceof Error)) return fail(shortPath(path), `It threw ${inspect(cause)}.`);
  const [, problem, file, line] = PARSE_FAILURE.exec(cause.message) ?? [];
  if (file) return fail(`${shortPath(file)}:${line}`, `SyntaxError: ${problem}`);
  const message = cause.message.split('\nRequire stack:')[0]!;
  return fail(originOf(cause) ?? shortPath(path), isGushError(cause) ? message : `${cause.name}: ${message}`);
}

/** The Gushfile's `Gush`, or a new one, with every class that the file exports. It connects to nothing. */
export async function loadGushfile(path: string): Promise<Gush> {
  const gushfile = resolve(path);
  try {
    // Importing jiti would have Node scan its whole bundle for the names that it exports.
    const { createJiti } = require('jiti') as typeof Jiti;
    const transformOptions = { babel: { plugins: [decoratedFields, optionalArguments] } };
    const jiti = createJiti(gushfile, { virtualModules: ownModules(), tsconfigPaths: true, transformOptions });
    const exports = Object(await jiti.import(gushfile)) as Exports;
    const values = exportedValues(exports);
    const gush = gushOf(exports, values).register(...values.filter(isRunnableClass));
    gush.runtime.home = dirname(gushfile);
    gush.runtime.isStrict = true;
    gush.override({ gushfile });
    exported.set(gush, exports);
    return gush;
  } catch (error) {
    throw loadFailure(gushfile, error);
  }
}

/** What the Gushfile of this `Gush` exports under a name. */
export function exportOf(gush: Gush, name: string): unknown {
  const exports = exported.get(gush);
  return exports?.[name] ?? (exports?.default as Exports | undefined)?.[name];
}
