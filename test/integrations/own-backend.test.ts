import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Gush, Job, type OpenBackend, Workflow } from 'gush';
import { contractCases } from 'gush/contract';
import { afterAll, expect, onTestFinished, test } from 'vitest';

const module = new URL('own-backend.js', import.meta.url);
const open: OpenBackend = (await import(module.href)).default;
const folder = mkdtempSync(join(tmpdir(), 'gush-own-'));
afterAll(() => rmSync(folder, { recursive: true }));

const opener = (options: object) => (namespace: string) =>
  open({ kind: 'custom', module: module.href, options }, { namespace, lockDuration: 15_000, poolSize: 4 });

class Square extends Job<object, number> {
  perform() {
    return this.item ** 2;
  }
}

class Squares extends Workflow {
  configure() {
    this.map(Square, { over: [1, 2, 3] });
  }
}

test('a worker runs a flow on it', async () => {
  const journal = join(folder, 'journal');
  const gush = new Gush({ backend: { module, options: { path: join(folder, 'flows.db'), journal } } });
  onTestFinished(() => gush.close());
  const worker = await gush.worker();
  const flow = await gush.start(Squares);
  expect(await flow.result()).toEqual([1, 4, 9]);
  expect(await gush.workers()).toMatchObject([{ id: worker.id }]);
  expect(readFileSync(journal, 'utf8')).toContain(flow.id);
});

test.for(contractCases)('$name', (contractCase, { task }) =>
  contractCase.run(opener({ path: join(folder, `${task.id}.db`) })),
);

test('the contract refuses a store that loses jobs', async () => {
  const contractCase = contractCases.find(({ name }) => name.startsWith('jobs:'))!;
  const broken = opener({ path: join(folder, 'broken.db'), losesJobs: true });
  await expect(contractCase.run(broken)).rejects.toMatchObject({ name: 'AssertionError' });
});
