import { GushCommand } from '../cli/command.js';
import { print, printJson } from '../cli/output.js';

export default class Migrate extends GushCommand<typeof Migrate> {
  static override summary = 'Bring the stored format up to this release.';
  static override description =
    'A new store sets itself up, so this is only needed after an upgrade. It is safe to repeat.';
  static override examples = ['gush migrate', 'gush migrate --url postgres://localhost/app'];

  async run(): Promise<void> {
    const { gush } = await this.open();
    const { from, to } = await gush.migrate();
    if (this.flags.json) printJson({ from, to });
    else if (from === to) print(`The store is up to date, at format ${to}.`);
    else print(from === 0 ? `Set up the store, at format ${to}.` : `Migrated the store from format ${from} to ${to}.`);
  }
}
