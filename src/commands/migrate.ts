import { Flags } from '@oclif/core';
import { GushCommand } from '../cli/command.js';
import { EXIT } from '../cli/failure.js';
import { paint, print, printJson, tell } from '../cli/output.js';
import { clean, number, plural } from '../cli/text.js';
import { progressBar } from '../cli/views/states.js';
import type { Gush } from '../engine/client/gush.js';
import type { ImportReport } from '../ruby/import.js';

const BAR_WIDTH = 24;
const STEPS_IN_A_LOG = 10;

/** Redraws one line on a terminal. A log gets a line for each tenth. */
function progressDisplay(): (done: number, total: number) => void {
  let shownStep = 0;
  return (done, total) => {
    const text = `Read ${number(done)} of ${plural(total, 'flow')}`;
    const step = Math.floor((done / total) * STEPS_IN_A_LOG);
    if (process.stderr.isTTY) {
      process.stderr.write('\r');
      tell(`${progressBar({ total, succeeded: done }, BAR_WIDTH)} ${text}`);
      if (done < total) process.stderr.moveCursor(0, -1);
    } else if (step > shownStep) tell(text);
    shownStep = step;
  };
}

function summaryOf({ dryRun, total, imported, existing, failed }: ImportReport): string {
  if (total === 0) return "Found no flow of the Ruby gem there. Check the URL's database number.";
  return [
    `${dryRun ? 'Would import' : 'Imported'} ${plural(imported, 'flow')}`,
    ...(existing > 0 ? [`${number(existing)} already here`] : []),
    ...(failed.length > 0 ? [`${number(failed.length)} left out`] : []),
  ]
    .join('; ')
    .concat('.');
}

export default class Migrate extends GushCommand<typeof Migrate> {
  static override summary = "Bring the stored format up to this release, or import the Ruby gem's flows.";
  static override description =
    'A new store sets itself up, so a bare migrate is only needed after an upgrade. An import only reads its source, never overwrites a flow, and exits 1 if it had to leave one out. Both are safe to repeat.';
  static override examples = [
    'gush migrate',
    'gush migrate --url postgres://localhost/app',
    'gush migrate --from-ruby redis://localhost:6379 --dry-run',
  ];
  static override flags = {
    'from-ruby': Flags.string({ helpValue: 'URL', summary: 'Import the flows that the Ruby gem left in this Redis.' }),
    'dry-run': Flags.boolean({ summary: 'With --from-ruby: check every flow, and store none.' }),
  };

  async run(): Promise<void> {
    const { 'from-ruby': source, 'dry-run': dryRun } = this.flags;
    if (dryRun && source === undefined) throw this.misuse('--dry-run needs --from-ruby.');
    const { gush } = await this.open({ store: !dryRun });
    if (source !== undefined) return this.#import(gush, source);
    const { from, to } = await gush.migrate();
    if (this.flags.json) printJson({ from, to });
    else if (from === to) print(`The store is up to date, at format ${to}.`);
    else print(from === 0 ? `Set up the store, at format ${to}.` : `Migrated the store from format ${from} to ${to}.`);
  }

  async #import(gush: Gush, source: string): Promise<void> {
    const { importFromRuby } = await import('../ruby/import.js');
    const report = await importFromRuby(gush, source, { dryRun: this.flags['dry-run'], onProgress: progressDisplay() });
    if (report.failed.length > 0) process.exitCode = EXIT.failure;
    if (this.flags.json) return printJson(report);
    for (const { id, message } of report.notes) print(`${paint.yellow('Note on')} ${clean(id)}: ${clean(message)}`);
    for (const { id, message } of report.failed) print(`${paint.red('Left out')} ${clean(id)}: ${clean(message)}`);
    print(summaryOf(report));
  }
}
