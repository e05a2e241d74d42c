/** The packed package, unpacked outside the checkout beside links to nothing but the dependencies that it declares. */
import { execFileSync } from 'node:child_process';
import { cpSync, existsSync, mkdirSync, mkdtempSync, readFileSync, renameSync, rmSync, symlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { ROOT } from '../docs/blocks.ts';
import { project } from '../support/cli.ts';

const manifest = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'));
const folder = mkdtempSync(join(tmpdir(), 'gush-packed-'));
const tarball = join(folder, `gush-${manifest.version}.tgz`);
const installed = join(folder, 'node_modules/gush');
const tool = (name: string, ...args: string[]) =>
  execFileSync(join(ROOT, 'node_modules/.bin', name), args, { encoding: 'utf8' });

function link(target: string, path: string) {
  mkdirSync(dirname(path), { recursive: true });
  symlinkSync(target, path);
}

beforeAll(() => {
  // Packing the checkout would run `prepare`, and rebuild dist/ under the other tests.
  const staged = join(folder, 'staged');
  for (const name of [...manifest.files, 'package.json', 'README.md', 'LICENSE'])
    cpSync(join(ROOT, name), join(staged, name), { recursive: true });
  execFileSync('npm', ['pkg', 'delete', 'scripts'], { cwd: staged });
  execFileSync('npm', ['pack', '--silent', '--pack-destination', folder], { cwd: staged });
  execFileSync('tar', ['-xzf', tarball, '-C', folder]);
  mkdirSync(dirname(installed));
  renameSync(join(folder, 'package'), installed);
  for (const name in manifest.dependencies) link(join(ROOT, 'node_modules', name), join(folder, 'node_modules', name));
}, 120_000);

afterAll(() => rmSync(folder, { recursive: true, force: true }));

const CLASSES = `
class Answer extends Job { perform() { return 42; } }
class Ask extends Workflow { configure() { this.run(Answer); } }
const gush = new Gush().register(Answer, Ask);`;
const PROGRAM = `gush.worker().then(() => gush.start(Ask)).then((flow) => flow.result()).then(console.log).then(() => gush.close());`;

test.each([
  [
    'module',
    `import { Gush, Job, Workflow } from 'gush';${CLASSES}\nexport { Answer, Ask, gush };`,
    `import { Ask, gush } from './Gushfile.js';`,
  ],
  [
    'commonjs',
    `const { Gush, Job, Workflow } = require('gush');${CLASSES}\nmodule.exports = { Answer, Ask, gush };`,
    `const { Ask, gush } = require('./Gushfile.js');`,
  ],
])('a %s project uses it from code and from the command line', async (type, Gushfile, imports) => {
  const app = project({
    'package.json': JSON.stringify({ type }),
    'Gushfile.js': Gushfile,
    'app.js': `${imports}\n${PROGRAM}`,
  });
  link(installed, join(app.dir, 'node_modules/gush'));
  const node = async (...args: string[]) => {
    const { code, stdout, stderr } = await app.launch(process.execPath, args, { input: '' }).exited;
    expect(code, stderr).toBe(0);
    return stdout.trim();
  };
  const bin = join(installed, manifest.bin.gush);
  expect(await node('app.js')).toBe('42');
  const id = await node(bin, 'create', 'Ask');
  await app.launch(process.execPath, [bin, 'worker']).until('worker started');
  await node(bin, 'start', id, '--wait');
  await node(bin, 'viz', 'Ask', '-o', 'graph.png');
  await node(bin, 'expire');
  expect(JSON.parse(await node(bin, 'list', '--json')).map((flow: any) => flow.output)).toEqual([42, 42]);
  expect(existsSync(join(app.dir, 'graph.png'))).toBe(true);
});

test('publint finds nothing', () => {
  expect(tool('publint', 'run', tarball, '--strict')).toContain('All good');
});

test('its types resolve', () => {
  // Every supported Node can require an ES module, which this rule does not allow for.
  const flags = ['--ignore-rules', 'cjs-resolves-to-esm', '--no-definitely-typed', '--format', 'ascii'];
  expect(tool('attw', tarball, ...flags)).toContain('No problems found');
}, 180_000);
