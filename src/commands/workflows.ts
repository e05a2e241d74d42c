import { GushCommand } from '../cli/command.js';
import { hint, paint, print, printJsonArray } from '../cli/output.js';
import { clean, plural } from '../cli/text.js';
import { table } from '../cli/views/table.js';
import { storedName } from '../engine/definition/classes.js';

export default class Workflows extends GushCommand<typeof Workflows> {
  static override summary = 'List the workflows that the Gushfile exports.';
  static override examples = ['gush workflows', 'gush workflows --json'];

  async run(): Promise<void> {
    const { registry } = (await this.open({ classes: true })).gush.runtime;
    const workflows = registry.workflows
      .map((workflow) => ({
        name: storedName(workflow),
        requiredArgs: (workflow.prototype as { configure?: () => unknown }).configure?.length ?? 0,
      }))
      .sort((a, b) => (a.name < b.name ? -1 : 1));
    if (this.flags.json) return printJsonArray(workflows);
    if (workflows.length === 0) return hint('The Gushfile exports no class that extends Workflow.');
    const needs = (count: number): string =>
      count > 0 && process.stdout.isTTY ? paint.dim(plural(count, 'argument')) : '';
    print(table(workflows.map(({ name, requiredArgs }) => [clean(name), needs(requiredArgs)])));
  }
}
