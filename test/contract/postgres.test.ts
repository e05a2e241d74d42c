import { afterAll, test } from 'vitest';
import { openBackend } from '../../dist/backends/open.js';
import { contractCases } from '../../dist/contract/index.js';
import { startPostgres } from '../support/postgres.js';

const server = await startPostgres();
afterAll(() => server.stop());

const target = { kind: 'postgres', url: server.url } as const;

for (const contractCase of contractCases) {
  test(contractCase.name, () =>
    contractCase.run((namespace) => openBackend(target, { namespace, lockDuration: 15_000, poolSize: 4 })),
  );
}
