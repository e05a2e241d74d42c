import { existsSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { BIN, project } from '../support/cli.ts';
import { blocksOf, PAGES, ROOT, textOf } from './blocks.ts';

const anchorsOf = (page: string) =>
  Array.from(textOf(page).matchAll(/^#+ (.*)$/gm), ([, title]) =>
    title!
      .toLowerCase()
      .replace(/[^\w\- ]/g, '')
      .replaceAll(' ', '-'),
  );

test.each(PAGES)('the links of %s lead somewhere', (page) => {
  const links = Array.from(textOf(page).matchAll(/\]\((?!https?:)([^)\s]+)\)/g), ([, link]) => link!);
  const broken = links.filter((link) => {
    const [file, anchor] = link.split('#');
    const target = file ? join(dirname(page), file) : page;
    return !existsSync(join(ROOT, target)) || (anchor !== undefined && !anchorsOf(target).includes(anchor));
  });
  expect(broken).toEqual([]);
});

test('the README lists every page', () => {
  expect(PAGES.filter((page) => page !== 'README.md' && !textOf('README.md').includes(`(${page})`))).toEqual([]);
});

test('shell examples use only commands and flags that exist', () => {
  const commands: any[] = Object.values(JSON.parse(readFileSync(join(ROOT, 'oclif.manifest.json'), 'utf8')).commands);
  const lines = blocksOf('sh').flatMap(({ code }) =>
    Array.from(code.matchAll(/(?<![\w/.-])gush ([a-z][\w-]*)([^\n|&#()]*)/g)),
  );
  const unknown = lines.flatMap(([line, name, rest]) => {
    const command = commands.find(({ id, aliases, hiddenAliases = [] }) =>
      [id, ...aliases, ...hiddenAliases].includes(name),
    );
    if (!command) return ['autocomplete', 'help'].includes(name!) ? [] : line;
    const flags = Object.values<any>(command.flags).flatMap((flag) => [flag.name, flag.char, ...(flag.aliases ?? [])]);
    const used = rest!.match(/(?<=\s--?)[a-zA-Z][\w-]*/g) ?? [];
    return used.every((flag) => flag === 'help' || flags.includes(flag)) ? [] : line;
  });
  expect(lines.length).toBeGreaterThan(0);
  expect(unknown).toEqual([]);
});

test('getting started works as written', async () => {
  const page = ['docs/getting-started.md'];
  const app = project({ 'Gushfile.ts': blocksOf('ts', page)[0]!.code, 'package.json': '{}' });
  const worker = await app.worker();
  const steps = blocksOf('sh', page).filter(({ code }) => /^(gush (?!init|worker)|id=)/.test(code));
  const script = `gush() { "${process.execPath}" "${BIN}" "$@"; }\n${steps.map(({ code }) => code).join('')}`;
  const { code, stdout, stderr } = await app.launch('bash', ['-ec', script], { input: '' }).exited;
  expect(code, stderr).toBe(0);
  expect(stdout).toContain('HELLO, ADA');
  expect(existsSync(join(app.dir, 'graph.svg'))).toBe(true);
  expect(worker.printed.stderr).toContain('flow finished');
});
