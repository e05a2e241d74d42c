/** `npm run chaos`: the long form of the fault suite. */
import { parseArgs } from 'node:util';
import { FAULTS } from './faults.ts';
import { runChaos } from './run.ts';

const BACKENDS = ['sqlite', 'redis', 'postgres'] as const;
const { values } = parseArgs({
  options: {
    backend: { type: 'string', multiple: true, default: [...BACKENDS] },
    seed: { type: 'string', default: '1' },
    faults: { type: 'string', default: '1000' },
    jobs: { type: 'string', default: '200000' },
    lock: { type: 'string', default: '1000' },
    only: { type: 'string', multiple: true },
  },
});

function refuse(message: string): never {
  console.error(message);
  process.exit(2);
}

function oneOf<T extends string>(option: string, choices: readonly T[], given: string) {
  return choices.find((one) => one === given) ?? refuse(`--${option} must be one of: ${choices.join(', ')}.`);
}

function whole(option: 'seed' | 'faults' | 'jobs' | 'lock') {
  return /^\d+$/.test(values[option]) ? Number(values[option]) : refuse(`--${option} must be a whole number.`);
}

function print(table: Record<string, number>) {
  for (const name of Object.keys(table).sort())
    console.log(`${table[name]!.toLocaleString('en').padStart(9)}  ${name}`);
  console.log();
}

// Exiting ends the servers and processes that the run has started.
for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => process.exit(1));

const names = FAULTS.map(({ name }) => name);
const only = values.only?.map((name) => oneOf('only', names, name));
const sizes = { seed: whole('seed'), faults: whole('faults'), jobs: whole('jobs'), lockDuration: whole('lock') };
for (const backend of values.backend.map((name) => oneOf('backend', BACKENDS, name))) {
  const onProgress = (line: string) => console.error(`${backend}: ${line}`);
  const { faults, figures, violations } = await runChaos({ backend, ...sizes, only, onProgress });
  console.log(`\n${backend}, seed ${sizes.seed}, lock ${sizes.lockDuration} ms\n`);
  print(faults);
  print({ ...figures, violations: violations.length });
  if (violations.length > 0) process.exitCode = 1;
}
// A run that broke off may have left work waiting.
process.exit();
