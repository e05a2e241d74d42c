import { GushCommand } from '../cli/command.js';
import { EXIT } from '../cli/failure.js';
import { paint, print, printJson } from '../cli/output.js';
import { clean, plural } from '../cli/text.js';
import { table } from '../cli/views/table.js';
import { examine, failedCheck, type Finding, withoutGushfile } from '../doctor/index.js';
import type { Gush } from '../engine/client/gush.js';
import { isGushError } from '../engine/errors.js';
import { shortPath } from '../gushfile/origin.js';

const LONGEST_MESSAGE = 2000;
const MARKS = { ok: paint.green('✓'), warning: paint.yellow('!'), error: paint.red('✗') };

function checkGushfile({ runtime: { config, registry } }: Gush): Finding {
  const check = 'gushfile';
  if (config.gushfile === undefined) {
    const cure = 'Write one with "gush init", or name one with --gushfile.';
    return { check, level: 'warning', message: 'There is no Gushfile in this folder or above it.', cure };
  }
  const classes = `${plural(registry.workflows.length, 'workflow')} and ${plural(registry.jobs.length, 'job')}`;
  const message = `${shortPath(config.gushfile)} exports ${classes}.`;
  if (registry.names.length > 0) return { check, level: 'ok', message };
  return { check, level: 'warning', message, cure: 'Export your Workflow and Job classes from it.' };
}

export default class Doctor extends GushCommand<typeof Doctor> {
  static override summary = 'Check the Gushfile, the backend, the workers and the running flows.';
  static override description = 'Each problem comes with its cure. It exits 1 on an error, and 0 on mere warnings.';
  static override examples = ['gush doctor', 'gush doctor --json'];

  async run(): Promise<void> {
    const findings = await this.#examine();
    const count = (level: Finding['level']): number => findings.filter((finding) => finding.level === level).length;
    const [errors, warnings] = [count('error'), count('warning')];
    if (errors > 0) process.exitCode = EXIT.failure;
    if (this.flags.json) return printJson({ ok: errors === 0, findings });
    const rows = findings.flatMap(({ check, level, message, cure }) => [
      [`${MARKS[level]} ${check}`, clean(message, LONGEST_MESSAGE)],
      ...(cure === undefined ? [] : [['', paint.cyan(`→ ${clean(cure, LONGEST_MESSAGE)}`)]]),
    ]);
    const problems = `${plural(errors, 'error')} and ${plural(warnings, 'warning')}.`;
    print([...table(rows), '', errors + warnings === 0 ? 'No problems found.' : problems]);
  }

  async #examine(): Promise<Finding[]> {
    try {
      // The examination itself deals with a store that is not there.
      const { gush } = await this.open({ store: true });
      return [checkGushfile(gush), ...(await examine(gush))];
    } catch (error) {
      if (!isGushError(error, 'GUSH_GUSHFILE')) throw error;
      const gush = withoutGushfile(this.flags);
      const broken = failedCheck('gushfile', error, 'Put that right. The checks below go without its settings.');
      return [broken, ...(await examine(gush).finally(() => gush.close()))];
    }
  }
}
