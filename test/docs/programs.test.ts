/**
 * Every `ts` block of the docs compiles under --strict and runs. One that begins with `// Gushfile.ts` is loaded by the
 * CLI. `console.log(value); // text` must print that text.
 */
import { execFile, spawnSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { BIN, cleanEnv } from '../support/cli.ts';
import { startRedis } from '../support/redis.ts';
import { blocksOf, ROOT } from './blocks.ts';

const blocks = blocksOf('ts').map((block) => ({ ...block, name: block.place.replace(/\W/g, '-') }));
const squeeze = (text: string) => text.replace(/\s+/g, '');
let folder: string;
let complaints: string[];

beforeAll(() => {
  // Inside the package, so that `gush` and the optional peers resolve.
  mkdirSync(join(ROOT, 'build'), { recursive: true });
  folder = mkdtempSync(join(ROOT, 'build', 'docs-'));
  for (const { name, code } of blocks) {
    mkdirSync(join(folder, name));
    writeFileSync(join(folder, name, 'main.ts'), code);
  }
  const compilerOptions = {
    strict: true,
    target: 'es2023',
    module: 'nodenext',
    types: ['node'],
    skipLibCheck: true,
    experimentalDecorators: true,
    emitDecoratorMetadata: true,
  };
  writeFileSync(join(folder, 'tsconfig.json'), JSON.stringify({ compilerOptions }));
  const tsc = spawnSync(join(ROOT, 'node_modules/.bin/tsc'), ['--pretty', 'false'], { cwd: folder, encoding: 'utf8' });
  complaints = tsc.stdout.split('\n').filter((line) => line.includes('error'));
}, 180_000);

afterAll(() => rmSync(folder, { recursive: true, force: true }));

test.for(blocks)('$place', async ({ name, code }, { onTestFinished }) => {
  expect(complaints.filter((line) => line.startsWith(`${name}/`) || !line.includes('/main.ts'))).toEqual([]);
  const cwd = join(folder, name);
  const redis = code.startsWith('// Needs Redis') ? await startRedis() : undefined;
  if (redis) onTestFinished(() => redis.stop());
  const env = cleanEnv({
    GUSH_URL: redis?.url ?? `sqlite:${join(cwd, 'gush.db')}`,
    // Examples take their secrets from variables.
    ...Object.fromEntries(
      code.match(/(?<=process\.env\.)\w*(KEY|SECRET|TOKEN)\w*/g)?.map((key) => [key, secretFor(key)]) ?? [],
    ),
  });
  const args = code.startsWith('// Gushfile.ts') ? [BIN, 'workflows', '-f', 'main.ts'] : ['main.js'];
  const { stdout } = await promisify(execFile)(process.execPath, args, { cwd, env });
  for (const [, expected] of code.matchAll(/^\s*console\.log\(.*\); \/\/ (.*)$/gm)) {
    expect(squeeze(stdout)).toContain(squeeze(expected!));
  }
});

function secretFor(variable: string) {
  const secret = Buffer.from(variable.padEnd(32, '.')).toString('base64');
  return variable.includes('WEBHOOK') ? `whsec_${secret}` : secret;
}
