import { readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { shop } from './shop.ts';

test.for<[string, number]>([
  ['list', 0],
  ['show absent', 1],
  ['jobs', 0],
  ['queues', 0],
  ['schedules', 0],
  ['top', 0],
  ['doctor', 0],
  ['expire', 0],
  ['viz Say --format dot', 0],
  ['rm absent', 1],
  ['workers -r sqlite:other/gush.db', 0],
])('%s makes no store', async ([line, code]) => {
  const cli = shop();
  expect((await cli.run(line.split(' '))).code).toBe(code);
  expect(readdirSync(cli.dir)).toEqual(['Gushfile.ts']);
});

test('a queue can be paused before there is a store', async () => {
  const cli = shop();
  await cli.ok('queues', 'pause', 'mail');
  expect(await cli.json('queues')).toContainEqual(expect.objectContaining({ name: 'mail', paused: true }));
});

test('a flow whose jobs would not fit in memory together is shown whole', async () => {
  const cli = shop(`export class Bulky extends Workflow {
    configure() { for (let at = 0; at < 12_000; at++) this.run(Nop, { params: { text: 'x'.repeat(5000) } }); }
  }`);
  const id = await cli.ok('create_and_start', 'Bulky');
  const env = { NODE_OPTIONS: '--max-old-space-size=64' };
  const { jobs } = JSON.parse((await cli.run(['show', id, '--json'], { env })).stdout);
  expect(new Set(jobs.map(({ name }: any) => name)).size).toBe(12_000);
  const { stdout, stderr } = await cli.run(['show', id, '--jobs', 'all', '--skip-overview'], { env });
  expect(stdout.trim().split('\n')).toHaveLength(12_000);
  expect(stderr).toContain('Start a worker');
});
