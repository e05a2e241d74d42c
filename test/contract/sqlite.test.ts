import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, test } from 'vitest';
import { openBackend } from '../../dist/backends/open.js';
import { contractCases } from '../../dist/contract/index.js';

const folder = mkdtempSync(join(tmpdir(), 'gush-contract-'));
afterAll(() => rmSync(folder, { recursive: true }));

for (const [index, contractCase] of contractCases.entries()) {
  const target = { kind: 'sqlite', path: join(folder, `${index}.db`) } as const;
  test(contractCase.name, () =>
    contractCase.run((namespace) => openBackend(target, { namespace, lockDuration: 15_000, poolSize: 4 })),
  );
}
