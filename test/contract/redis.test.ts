import { afterAll, test } from 'vitest';
import { openBackend } from '../../dist/backends/open.js';
import { contractCases } from '../../dist/contract/index.js';
import { startRedis } from '../support/redis.js';

const redis = await startRedis();
afterAll(() => redis.stop());

for (const contractCase of contractCases) {
  test(contractCase.name, () =>
    contractCase.run((namespace) =>
      openBackend({ kind: 'redis', url: redis.url }, { namespace, lockDuration: 15_000, poolSize: 4 }),
    ),
  );
}
