import { cpus } from 'node:os';
import { parseArgs } from 'node:util';

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    backend: { type: 'string', multiple: true, default: ['redis', 'postgres', 'sqlite'] },
    rounds: { type: 'string', default: '5' },
    only: { type: 'string', default: '' },
    alone: { type: 'boolean', default: false },
    profile: { type: 'string' },
  },
});
const settings = { ...values, rounds: Number(values.rounds), only: new RegExp(values.only) };

console.log(
  `Node ${process.versions.node} on ${cpus().length} ${process.arch} cores; medians of ${settings.rounds} rounds.`,
);
for (const suite of positionals.length > 0 ? positionals : ['headline']) {
  const { default: run } = await import(`./suites/${suite}.js`);
  for (const backend of values.backend) await run(backend, settings);
}
