import { type Command, Help } from '@oclif/core';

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

/** Lists the commands by purpose, as there are too many for the alphabet to help. */
export default class GroupedHelp extends Help {
  protected override formatCommands(commands: Command.Loadable[]): string {
    const width = Math.max(...commands.map(({ id }) => id.length));
    const grouped = Object.values(GROUPS).flat();
    const rest = commands.filter(({ id, aliases }) => ![...grouped, ...aliases].includes(id)).map(({ id }) => id);
    const sections = Object.entries({ ...GROUPS, [THE_REST]: rest }).map(([title, ids]) => {
      const members = ids.flatMap((id) => commands.filter((command) => command.id === id));
      return this.#listing(
        title,
        members.map((command) => [command.id.padEnd(width), this.summary(command) ?? '']),
      );
    });
    return [...sections, this.#listing('EXAMPLES', EXAMPLES)].join('\n\n');
  }

  #listing(title: string, rows: string[][]): string {
    return this.section(title, this.renderList(rows, { indentation: 2, spacer: '\n', stripAnsi: this.opts.stripAnsi }));
  }
}
