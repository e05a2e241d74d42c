import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { isAbsolute, join, relative, resolve } from 'node:path';
import { build } from 'rolldown';

const DIST = resolve('dist');

/** Threads, scripts and pages stay where they were built, so a bundled module keeps the address that it had. */
const keepAddresses = {
  name: 'keep-addresses',
  transform(code, id) {
    if (!id.startsWith(DIST)) return null;
    const address = JSON.stringify(`../../${relative(DIST, id).replaceAll('\\', '/')}`);
    return code.replaceAll('import.meta.url', `new URL(${address}, import.meta.url).href`);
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
    plugins: [keepAddresses],
    // Every file is one folder deep, which keepAddresses relies on. Errors and stored jobs go by their classes' names.
    output: { dir: folder, chunkFileNames: 'shared/[name]-[hash].js', keepNames: true },
  });
  writeFileSync(join(folder, 'LICENSES.txt'), noticesFor(output).join(`\n\n${'-'.repeat(80)}\n\n`));
}
