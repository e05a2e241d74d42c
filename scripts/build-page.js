/** Builds the dashboard's page, or copies the last build if nothing that went into it has changed. */
import { createHash } from 'node:crypto';
import { cpSync, existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join, relative, resolve } from 'node:path';

const CACHE = resolve('node_modules/.cache/gush-page');
const [PAGE, STAMP] = [join(CACHE, 'page'), join(CACHE, 'stamp.json')];

/** `borrowed` are the files of src/ that the page imports. */
function hashOf(borrowed) {
  const own = readdirSync('web', { recursive: true })
    .filter((path) => /\.\w+$/.test(path))
    .map((path) => join('web', path));
  const hash = createHash('sha256');
  for (const path of [...own, ...borrowed, 'package-lock.json', 'scripts/build-page.js'].filter(existsSync)) {
    hash.update(path).update(readFileSync(path));
  }
  return hash.digest('hex');
}

async function bundle() {
  // Vite would follow a NODE_ENV of "test" or "development" and ship React's slow build.
  process.env.NODE_ENV = 'production';
  const { build } = await import('vite');
  rmSync(CACHE, { recursive: true, force: true });
  const { output } = await build({
    root: 'web',
    base: './',
    configFile: false,
    logLevel: 'warn',
    build: {
      outDir: PAGE,
      emptyOutDir: true,
      // The content security policy allows no data: URL.
      assetsInlineLimit: 0,
      license: { fileName: 'licenses.md' },
      reportCompressedSize: false,
      // "use client" means nothing in a page that no server renders.
      rolldownOptions: { onwarn: (warning, warn) => warning.code === 'MODULE_LEVEL_DIRECTIVE' || warn(warning) },
    },
  });
  const modules = output.flatMap((chunk) => chunk.moduleIds ?? []).map((path) => relative('.', path));
  const borrowed = modules.filter((path) => path.startsWith('src'));
  writeFileSync(STAMP, JSON.stringify({ borrowed, hash: hashOf(borrowed) }));
}

export async function buildPage(destination) {
  const stamp = existsSync(STAMP) && JSON.parse(readFileSync(STAMP, 'utf8'));
  if (!stamp || stamp.hash !== hashOf(stamp.borrowed)) await bundle();
  cpSync(PAGE, destination, { recursive: true });
}
