import { expect, test } from 'vitest';
import { BACKENDS } from '../support/backends.ts';
import { runChaos } from './run.ts';

const SHORT = { seed: 1, faults: 22, jobs: 2000, lockDuration: 1500 };
/** Longer than the suite waits for a flow, so that a hang is reported with its reason. */
const timeout = 240_000;

test.for(BACKENDS)('the guarantees hold under every kind of fault on %s', { timeout }, async (backend) => {
  const { violations, figures } = await runChaos({ backend, ...SHORT });
  expect(violations).toEqual([]);
  expect(figures.faults).toBe(SHORT.faults);
  expect(figures.jobs).toBeGreaterThanOrEqual(SHORT.jobs);
  expect(figures['attempts lost with their worker']).toBeGreaterThan(0);
});

test('the checks report a broken fence', { timeout }, async () => {
  const only = ['freeze a worker past its lock'];
  const { violations } = await runChaos({ backend: 'redis', ...SHORT, faults: 3, jobs: 0, only, hasBrokenFence: true });
  expect(violations).toContainEqual(expect.stringMatching(/late \w+ had a result recorded twice/));
});
