import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';

const here = import.meta.dirname;

/** Each error, with the lines that explain it. */
function compile(project: string) {
  const tsc = join(here, '../../node_modules/.bin/tsc');
  const { status, stdout } = spawnSync(tsc, ['-p', project, '--pretty', 'false'], { cwd: here, encoding: 'utf8' });
  return { status, errors: stdout.split(/\n(?! )/).filter(Boolean) };
}

test("right code compiles, wrong code does not, and the package's own declarations are sound", () => {
  expect(compile('.')).toEqual({ status: 0, errors: [] });
});

test('a mistake gets one short error that names it', () => {
  const lines = readFileSync(join(here, 'mistakes/mistakes.ts'), 'utf8').split('\n');
  const expected = lines.flatMap((line) => line.split('; // ')[1] ?? []);
  const { errors } = compile('mistakes');
  expect(errors).toEqual(expected.map((phrase) => expect.stringContaining(phrase)));
  expect(errors.filter((error) => error.length > 350)).toEqual([]);
});

test('the types follow a serializer that keeps more than JSON', () => {
  expect(compile('msgpack')).toEqual({ status: 0, errors: [] });
});
