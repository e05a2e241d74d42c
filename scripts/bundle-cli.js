import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, isAbsolute, join, relative, resolve } from 'node:path';
import { build } from 'rolldown';

const DIST = resolve('dist');

const addressOf = (file) => `../../${relative(DIST, file).replaceAll('\\', '/')}`;

/** The library stays outside, so that a command and the Gushfile that it loads share one copy of each class. */
const shareLibrary = {
  name: 'share-library',
  resolveId(id, importer) {
    if (!importer?.startsWith(DIST) || !id.startsWith('.')) return null;
    const address = addressOf(resolve(dirname(importer), id));
    return /^\.\.\/\.\.\/(cli|commands)\//.test(address) ? null : { id: address, external: true };
  },
  // A bundled module finds files from the address that it had.
  transform(code, id) {
    if (!id.startsWith(DIST)) return null;
    return code.replaceAll('import.meta.url', `new URL(${JSON.stringify(addressOf(id))}, import.meta.url).href`);
  },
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

/** The command line and oclif in a few files, since finding and reading hundreds took a third of a command's time. */
export async function bundleCli(folder) {
  const commands = readdirSync('dist/commands').filter((file) => file.endsWith('.js'));
  const entries = ['cli/main.js', 'cli/help.js', ...commands.map((file) => `commands/${file}`)];
  const { output } = await build({
    input: Object.fromEntries(entries.map((entry) => [entry.slice(0, -'.js'.length), join(DIST, entry)])),
    platform: 'node',
    external: (id, importer) =>
      id === 'typescript' ||
      (importer?.startsWith(DIST) && !id.startsWith('.') && !isAbsolute(id) && id !== '@oclif/core'),
    plugins: [shareLibrary],
    makeAbsoluteExternalsRelative: false,
    // Every file is one folder deep, which addressOf relies on. oclif's errors go by their classes' names.
    output: { dir: folder, chunkFileNames: 'shared/[name]-[hash].js', keepNames: true },
  });
  writeFileSync(join(folder, 'LICENSES.txt'), noticesFor(output).join(`\n\n${'-'.repeat(80)}\n\n`));
}
