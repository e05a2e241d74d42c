import { expect, test } from 'vitest';
import { project } from '../support/cli.ts';

const Gushfile = `import { Gush, Job, msgpack, Workflow } from 'gush';
export class Rich extends Job { perform() { return { big: 2n ** 70n, map: new Map([['k', NaN]]) }; } }
export class Flow extends Workflow { configure() { this.run(Rich); } }
export default new Gush({ serializer: msgpack() });`;

test('the command line shows values that JSON has no form for', async () => {
  const app = project({ 'Gushfile.ts': Gushfile });
  await app.worker('--autoscale', '1:4');
  const id = await app.ok('create', 'Flow');
  await app.ok('start', id, '--wait');
  expect((await app.json('show', id)).output).toEqual({ big: '1180591620717411303424', map: [['k', 'NaN']] });
  expect(await app.ok('show', id)).toContain('1180591620717411303424');
  expect(await app.run(['worker', '--autoscale', '4:2'])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('2:32'),
  });
});
