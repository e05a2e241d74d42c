/**
 * Finding and reading some 200 files took a third of a command's time, so modules that load together share a chunk.
 * Every module keeps its address in dist/, as a file that re-exports it, and so each class exists once.
 */
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { isAbsolute, join, posix, relative, resolve, sep } from 'node:path';
import { build } from 'rolldown';

const SRC = resolve('src');

/** A chunk holds these modules and all that they import, less what an earlier chunk holds. */
const CHUNKS = {
  base: [
    'engine/errors',
    'engine/states',
    'engine/values/suggest',
    'engine/values/printable',
    'engine/values/duration',
    'engine/values/words',
  ],
  // What the heartbeat's thread needs, besides a backend.
  backend: ['backends/open', 'backends/format', 'engine/runtime/presence', 'engine/timing', 'engine/worker/pulse'],
  library: ['index', 'gushfile/find'],
  worker: ['engine/worker/worker'],
  bullmq: ['backends/bullmq/queue', 'backends/bullmq/foreign'],
  sql: ['backends/sql/store', 'backends/sql/migrate'],
  redis: ['backends/redis/index'],
  postgres: ['backends/postgres/index'],
  sqlite: ['backends/sqlite/index'],
  cli: ['cli/main'],
  oclif: ['cli/dispatch', 'cli/command', 'cli/inputs', 'cli/selection'],
  session: ['cli/session', 'cli/follow', 'cli/report', 'cli/views/job'],
};

/** Libraries that every command needs, and that nothing outside gush has to share. */
const INLINED = new Set(['@oclif/core', 'chalk', 'fastest-levenshtein', 'string-width', 'wrap-ansi']);

/** To import CommonJS, Node first scans it for the names that it exports, which costs as much as loading it. */
const REQUIRED = new Set(['better-sqlite3', 'bullmq', 'ioredis', 'pg']);

const nameOf = (file) =>
  relative(SRC, file)
    .replaceAll(sep, '/')
    .replace(/\.tsx?$/, '');

/** A module finds its Lua, SQL and other files from its own address, wherever its code is. */
const keepAddresses = {
  name: 'keep-addresses',
  transform: (code, id) =>
    id.startsWith(SRC)
      ? code.replaceAll('import.meta.url', `new URL('<dist>/${nameOf(id)}.js', import.meta.url).href`)
      : null,
  renderChunk: (code, { fileName }) => code.replaceAll('<dist>', posix.relative(posix.dirname(fileName), '.') || '.'),
};

const libraries = {
  name: 'libraries',
  resolveId(id, importer = '') {
    if (importer.startsWith('\0require-') || id === 'typescript') return { id, external: true };
    if (!importer.startsWith(SRC) || id.startsWith('.') || isAbsolute(id) || INLINED.has(id)) return null;
    return REQUIRED.has(id) ? `\0require-${id}` : { id, external: true };
  },
  load: (id) => (id.startsWith('\0require-') ? `module.exports = require('${id.slice('\0require-'.length)}');` : null),
};

function noticesFor(chunks) {
  const modules = chunks.flatMap((chunk) => chunk.moduleIds ?? []);
  const folders = new Set(modules.flatMap((id) => /^.*node_modules[/\\](@[^/\\]+[/\\])?[^/\\]+/.exec(id)?.[0] ?? []));
  return [...folders]
    .sort((a, b) => a.localeCompare(b))
    .map((folder) => {
      const { name, version, license } = JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));
      const files = readdirSync(folder).filter((file) => /^licen[cs]e/i.test(file));
      return [`${name} ${version} (${license})`, ...files.map((file) => readFileSync(join(folder, file), 'utf8'))].join(
        '\n\n',
      );
    });
}

export async function bundle(folder) {
  const modules = readdirSync(SRC, { recursive: true }).filter((file) => /\.tsx?$/.test(file));
  const input = Object.fromEntries(modules.map((file) => [nameOf(join(SRC, file)), join(SRC, file)]));
  const stale = Object.values(CHUNKS)
    .flat()
    .find((root) => !(root in input));
  if (stale) throw new Error(`CHUNKS in scripts/bundle.js names ${stale}, which is not in src/.`);
  const groups = Object.entries(CHUNKS).map(([name, roots], at, all) => ({
    name,
    priority: all.length - at,
    test: (id) => roots.includes(nameOf(id)),
  }));
  const { output } = await build({
    input,
    platform: 'node',
    // Bundled, oclif would load semver for a check of Node's version that it can no longer make.
    transform: { define: { 'process.env.OCLIF_DISABLE_ENGINE_WARNING': "'1'" } },
    plugins: [libraries, keepAddresses],
    output: {
      dir: folder,
      chunkFileNames: 'chunks/[name].js',
      codeSplitting: { groups },
      // Errors go by their classes' names, and stack traces by their functions'.
      keepNames: true,
      comments: false,
      minifyInternalExports: false,
    },
  });
  writeFileSync(join(folder, 'LICENSES.txt'), noticesFor(output).join(`\n\n${'-'.repeat(80)}\n\n`));
}
