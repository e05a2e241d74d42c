/** The behaviour that the engine expects of a backend, as cases for any test runner. */
import { entryCases } from './entries.js';
import { flowCases } from './flows.js';
import { jobCases } from './jobs.js';
import { leaseCases } from './leases.js';
import { lifecycleCases } from './lifecycle.js';
import { lineCases } from './lines.js';
import { queueCases } from './queue.js';
import { raceCases } from './races.js';
import { type ContractCase, toCases } from './rig.js';
import { verdictCases } from './verdicts.js';

export type { ContractCase, OpenNamespace } from './rig.js';

export const contractCases: ContractCase[] = [
  ...toCases('flows', flowCases),
  ...toCases('jobs', jobCases),
  ...toCases('verdicts', verdictCases),
  ...toCases('leases', leaseCases),
  ...toCases('lines', lineCases),
  ...toCases('entries', entryCases),
  ...toCases('queue', queueCases),
  ...toCases('races', raceCases),
  ...toCases('lifecycle', lifecycleCases),
];
