import { cpSync, mkdirSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { basename, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { project } from '../support/cli.ts';

const ROOT = fileURLToPath(new URL('../../', import.meta.url));

function example(name: string) {
  const copy = project({ 'package.json': '{ "type": "module" }' });
  const filter = (path: string) => !['out', '.gush'].includes(basename(path));
  cpSync(join(ROOT, 'examples', name), copy.dir, { recursive: true, filter });
  return copy;
}

test('the nightly ETL reports around a broken file, and takes it in once it is mended', async () => {
  const etl = example('nightly-etl');
  const { id, output } = await etl.json('run', 'NightlySales');
  expect(output).toEqual({ shops: 3, cents: 2250, problems: ['porto.csv has a bad row: coffee,two euros'] });

  etl.write('inbox/porto.csv', 'product,cents\ncoffee,200\n');
  await etl.ok('retry', id);
  await etl.ok('run', id);
  const report = JSON.parse(readFileSync(join(etl.dir, 'out/report.json'), 'utf8'));
  expect(report).toEqual({ shops: 4, cents: 2450, problems: [] });
});

test('the deploy goes live after its sign-off, and rolls a broken release back', async () => {
  const deploy = example('deploy');
  async function release(version: string) {
    const id = await deploy.ok('create', 'Deploy', version);
    await deploy.ok('approve', id, 'sign-off');
    const { status, output } = JSON.parse((await deploy.run(['run', id, '--json'])).stdout);
    return { status, output, live: readFileSync(join(deploy.dir, 'out/live'), 'utf8') };
  }
  expect(await release('1.0.0')).toEqual({ status: 'finished', output: '1.0.0 is live', live: '1.0.0' });
  expect(await release('1.1.0-broken')).toEqual({ status: 'compensated', output: null, live: '1.0.0' });
});

test('the order saga charges a repeated request once, and undoes an order that cannot ship', async () => {
  const shop = example('order-saga');
  mkdirSync(join(shop.dir, 'node_modules'));
  symlinkSync(ROOT, join(shop.dir, 'node_modules/gush'));
  const jiti = join(ROOT, 'node_modules/.bin/jiti');
  const server = shop.launch(process.execPath, [jiti, 'server.ts'], { env: { PORT: '0' } });
  await Promise.all([server.until('/orders/'), shop.worker()]);
  const url = /http\S+/.exec(server.printed.stdout)![0];
  const put = async (id: string, country?: string) =>
    (await fetch(url + id, { method: 'PUT', body: JSON.stringify({ sku: 'tea', cents: 450, country }) })).status;

  expect((await Promise.all([put('1', 'PT'), put('1', 'PT')])).sort((a, b) => a - b)).toEqual([200, 202]);
  expect([await put('1', 'NO'), await put('2'), await put('3', 'AQ')]).toEqual([409, 400, 202]);
  await shop.ok('wait', 'order-1');
  expect(JSON.parse((await shop.run(['wait', 'order-3', '--json'])).stdout).status).toBe('compensated');
  const records = readdirSync(join(shop.dir, 'out')).map((name) => name.split('-')[0]);
  expect(records).toEqual(['charge', 'reservation', 'shipment']);
});
