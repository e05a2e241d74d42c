import assert from 'node:assert/strict';
import { DBOS } from '@dbos-inc/dbos-sdk';
import { expectedOf, range, shape, valueOf, work } from '../shapes.js';

function levelsOf(jobs) {
  const depths = [];
  const levels = [];
  jobs.forEach(({ parents }, at) => {
    depths[at] = parents.reduce((depth, parent) => Math.max(depth, depths[parent] + 1), 0);
    (levels[depths[at]] ??= []).push(at);
  });
  return levels;
}

export async function open({ url, namespace, concurrency }) {
  /** Steps must begin in a fixed order, so the graph runs level by level, each in order on `concurrency` lanes. */
  const run = DBOS.registerWorkflow(
    async (name) => {
      const jobs = shape(name);
      const outputs = [];
      const step = async (at) => {
        let attempts = 0;
        const perform = async () =>
          work(
            jobs[at],
            jobs[at].parents.map((parent) => outputs[parent]),
            attempts++ === 0,
          );
        const retry = jobs[at].isFlaky ? { retriesAllowed: true, maxAttempts: 2, intervalSeconds: 0.001 } : {};
        outputs[at] = await DBOS.runStep(perform, { name: 'sum', ...retry });
      };
      for (const level of levelsOf(jobs)) {
        const left = level.values();
        const lane = async () => {
          for (const at of left) await step(at);
        };
        await Promise.all(range(Math.min(concurrency, level.length)).map(lane));
      }
      return outputs.at(-1);
    },
    { name: 'shaped' },
  );
  DBOS.setConfig({
    name: 'bench',
    systemDatabaseUrl: url,
    systemDatabaseSchemaName: namespace,
    logLevel: 'error',
    runAdminServer: false,
  });
  await DBOS.launch();
  return {
    prepare(name, count) {
      const expected = expectedOf(shape(name));
      return () => {
        const left = range(count).values();
        const lane = async () => {
          for (const _ of left) assert.equal(valueOf(await run(name)), expected);
        };
        return Promise.all(range(Math.min(concurrency, count)).map(lane));
      };
    },
    close: () => DBOS.shutdown(),
  };
}
