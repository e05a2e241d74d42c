import { createRequire } from 'node:module';
import type { Interfaces } from '@oclif/core';
import { paint } from './output.js';
import { sections, table, terminalWidth } from './views/table.js';

const GROUPS: Record<string, string[]> = {
  'RUN FLOWS': ['run', 'create', 'start', 'create_and_start', 'enqueue', 'worker', 'wait'],
  LOOK: ['list', 'show', 'logs', 'jobs', 'viz', 'workflows', 'workers', 'top', 'dashboard'],
  STEER: ['stop', 'cancel', 'retry', 'rm', 'resolve', 'approve', 'reject', 'queues', 'schedules'],
};
const THE_REST = 'SET UP AND MAINTAIN';

const EXAMPLES = [
  ['$ gush init && gush run Hello', 'write a Gushfile, and run its workflow'],
  ['$ gush create_and_start Hello', 'hand a flow to the workers'],
  ['$ gush show --help', 'the flags and examples of one command'],
];

function section(title: string, lines: string[]): string[] {
  return [paint.bold(title), ...lines.map((line) => `  ${line}`)];
}

/** The commands by purpose, as there are too many for the alphabet to help. It reads oclif's manifest without oclif. */
export function overviewOfCommands(): string[] {
  const require = createRequire(import.meta.url);
  const { description, version } = require('../../package.json') as { description: string; version: string };
  const { commands } = require('../../oclif.manifest.json') as Interfaces.Manifest;
  const summaries = new Map(Object.values(commands).map(({ id, summary = '' }) => [id, summary]));
  summaries.set('autocomplete', 'Show how to set up completion in a shell.');
  const grouped = Object.values(GROUPS).flat();
  const rest = [...summaries.keys()].filter((id) => !grouped.includes(id));
  const longest = Math.max(...[...summaries.keys()].map((id) => id.length));
  const rowOf = (id: string): string[] => [id.padEnd(longest), summaries.get(id)!];
  const listing = (rows: string[][]): string[] => table(rows, { width: terminalWidth() - '  '.length });
  return sections(
    [description],
    section('VERSION', [version]),
    section('USAGE', ['$ gush COMMAND']),
    ...Object.entries({ ...GROUPS, [THE_REST]: rest }).map(([title, ids]) => section(title, listing(ids.map(rowOf)))),
    section('EXAMPLES', listing(EXAMPLES)),
  );
}
