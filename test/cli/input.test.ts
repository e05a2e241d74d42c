import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { project } from '../support/cli.ts';
import { shop } from './shop.ts';

const BAD_CLASSES = `
class Hidden extends Job { perform() {} }
export class Secretive extends Workflow { configure() { this.run(Hidden); } }
export class Loop extends Workflow { configure() { this.run(Nop, { after: Echo }); this.run(Echo, { after: Nop }); } }
export class Broken extends Workflow { configure() { null.boom; } }
export default new Gush({ maxPayload: 2000 });
`;

describe('bad input', () => {
  test.for<[string[], number, RegExp]>([
    [['lst'], 2, /Did you mean "list"/],
    [['list', '--stauts', 'failed'], 2, /Did you mean --status/],
    [['list', '--status', 'faild'], 2, /Did you mean "failed"/],
    [['list', '--since', 'yesterday'], 2, /--since/],
    [['list', '--ur=redis://me:hunter2@db'], 2, /Did you mean --url/],
    [['workers', 'redis://me:hunter2/x@db'], 2, /Unexpected argument/],
    [['list', '--url', 'http://me:hunter2@db'], 1, /must begin with redis/],
    [['create'], 2, /needs WORKFLOW/],
    [['create', 'Sya'], 1, /Did you mean "Say"/],
    [['create', 'Say', '--args', '[1,'], 2, /--args is not valid JSON/],
    [['create', 'Say', '--args', '[12345678901234567890]'], 2, /too large to keep exactly/],
    [['create', 'Say', '--globals', '[]'], 2, /must be a JSON object/],
    [['create', 'Say', 'a', '--args', '[]'], 2, /one way only/],
    [['create', 'Say', '--ttl', '60'], 2, /--ttl must be a duration/],
    [['create', 'Say', '--json=false'], 2, /takes no value/],
    [['create', 'Say', '--args-file', 'absent.json'], 1, /Cannot read absent.json: no such file/],
    [['create', 'Say', '--args-file', 'big.json'], 1, /over maxPayload/],
    [['create', 'Secretive'], 1, /Hidden is not exported/],
    [['create', 'Loop'], 1, /cycle/],
    [['run', 'Broken'], 1, /TypeError: .*boom.*\n {2}at Gushfile.ts:\d+\n/],
    [['worker', '-c', '0'], 2, /whole number from 1/],
    [['viz', 'Steps'], 1, /Steps needs 1 argument/],
    [['viz', 'Say', '-o', 'absent/graph.dot'], 1, /Cannot write absent\/graph.dot/],
    [['viz', 'Say', '-o', 'graph.jpg'], 2, /End the name with/],
  ])('%j exits with %i', async ([args, code, message]) => {
    const cli = shop(BAD_CLASSES);
    cli.write('big.json', JSON.stringify(['x'.repeat(3000)]));
    const outcome = await cli.run(args);
    expect(outcome).toMatchObject({ code, stdout: '', stderr: expect.stringMatching(message) });
    expect(outcome.stderr).not.toMatch(/hunter2|\.[jt]s:\d+:\d+/);
    expect(outcome.stderr.split('\n').length).toBeLessThan(5);
    if (existsSync(join(cli.dir, '.gush'))) expect(await cli.json('list')).toEqual([]);
  });

  test('long digits in a text, and large or precise numbers, are not taken for an inexact integer', async () => {
    const args = ['\\"12345678901234567890', 1e300, 0.12345678901234568, Number.MAX_SAFE_INTEGER];
    expect((await shop().json('create', 'Say', '--args', JSON.stringify(args))).args).toEqual(args);
  });

  test('an optional parameter of configure needs no argument', async () => {
    const cli = shop('export class Opt extends Workflow { configure(a: string, b?: string) { this.run(Nop); } }');
    expect((await cli.json('create', 'Opt', 'x')).args).toEqual(['x']);
    expect((await cli.run(['create', 'Opt'])).stderr).toContain('needs 1 argument');
  });

  test('an args file may have a BOM and CRLF, or be standard input, but must be UTF-8', async () => {
    const cli = shop();
    const text = '\ufeff[\r\n  "é",\r\n  2\r\n]\r\n';
    cli.write('my args.json', text);
    expect((await cli.json('create', 'Say', '--args-file', 'my args.json')).args).toEqual(['é', 2]);
    const piped = (input: Buffer) => cli.run(['create', 'Say', '--args-file', '-', '--json'], { input });
    expect(JSON.parse((await piped(Buffer.from(text))).stdout).args).toEqual(['é', 2]);
    expect(await piped(Buffer.from('["é"]', 'latin1'))).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('UTF-8'),
    });
  });
});

describe('the Gushfile', () => {
  const body = `class One extends Job { perform() { return 1; } }
    class Go extends Workflow { configure() { this.run(One); } }
    const gush = new Gush({ queue: 'own' });`;
  const esm = `import { Gush, Job, Workflow } from 'gush';\n${body}\nexport { One, Go }; export default gush;`;

  test.for<[string, Record<string, string>]>([
    ['a module', { 'Gushfile.mjs': esm }],
    ['TypeScript with a BOM and CRLF', { 'Gushfile.mts': `\ufeff${esm.replaceAll('\n', '\r\n')}` }],
    [
      'CommonJS',
      {
        'Gushfile.cjs': `const { Gush, Job, Workflow } = require('gush');\n${body}\nmodule.exports = { One, Go, gush };`,
      },
    ],
    [
      'split, with path aliases and a subpath of gush',
      {
        'Gushfile.ts': `import { render } from 'gush/viz'; void render.name; export * as all from '@app/all'; export { default } from './src/all.js';`,
        'src/all.ts': esm,
        'tsconfig.json': '{ "compilerOptions": { "paths": { "@app/*": ["./src/*"] } } }',
      },
    ],
  ])('may be %s, and is found from a folder below', async ([, files]) => {
    const cli = project({ ...files, 'deep/er/empty': '' });
    const { stdout, stderr } = await cli.run(['run', 'Go', '--json'], { cwd: 'deep/er' });
    expect(stderr).not.toContain('Error');
    expect(JSON.parse(stdout)).toMatchObject({ output: 1, jobs: [{ queue: 'own' }] });
    expect(existsSync(join(cli.dir, '.gush/gush.db'))).toBe(true);
  });

  test.for<[string, RegExp]>([
    ['type A = 1;\n\nconst a = ;', /Gushfile.ts:3: SyntaxError: Unexpected token\n$/],
    ['interface A {\n}\nthrow new RangeError("no");', /Gushfile.ts:3: RangeError: no\n$/],
    ['import { Gush } from "gush";\nexport default new Gush({ tll: "1d" });', /Gushfile.ts:2: .*Did you mean "ttl"/],
    ['import "./absent";', /Gushfile.ts.*Cannot find module '.\/absent'\n$/],
  ])('that cannot load is named with its line: %j', async ([source, message]) => {
    const outcome = await project({ 'Gushfile.ts': source }).run(['workflows']);
    expect(outcome).toMatchObject({ code: 1, stderr: expect.stringMatching(message) });
  });

  test('is needed only for classes, and one that is named must exist', async () => {
    const cli = project();
    expect(await cli.json('list')).toEqual([]);
    expect(await cli.run(['create', 'Go'])).toMatchObject({ code: 1, stderr: expect.stringContaining('gush init') });
    expect((await cli.run(['list'], { env: { GUSHFILE: 'absent.ts' } })).stderr).toContain('There is no Gushfile at');
  });

  test('yields its url to --url, whose path counts from the current folder', async () => {
    const cli = shop(`export default new Gush({ url: 'sqlite:own.db' });`);
    cli.write('below/empty', '');
    await cli.run(['create', 'Say', '--id', 'a', '--redis', 'sqlite:other.db'], { cwd: 'below' });
    expect(await cli.json('list')).toEqual([]);
    expect(await cli.json('list', '-r', 'sqlite:below/other.db')).toMatchObject([{ id: 'a' }]);
  });
});

describe('help', () => {
  test('has examples, the version and completion', async () => {
    const cli = project();
    const env = { HOME: cli.dir, XDG_CACHE_HOME: join(cli.dir, 'cache') };
    expect(await cli.ok('help', 'run')).toMatch(/EXAMPLES\n +\$ gush run/);
    expect(await cli.ok('--version')).toMatch(/^gush\/\d+\.\d+\.\d+/);
    expect((await cli.run(['autocomplete', 'bash'], { env })).code).toBe(0);
    expect(readFileSync(join(cli.dir, 'cache/gush/autocomplete/functions/bash/gush.bash'), 'utf8')).toMatch(
      /^show .*--watch/m,
    );
  });

  test('docs/cli.md is what "node scripts/cli-docs.js" writes', () => {
    const written = execFileSync(process.execPath, ['scripts/cli-docs.js', '--print'], { encoding: 'utf8' });
    expect(readFileSync('docs/cli.md', 'utf8')).toBe(written);
  });
});
