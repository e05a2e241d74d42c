import { existsSync } from 'node:fs';
import { readFile, writeFile } from 'node:fs/promises';
import { GushCommand } from '../cli/command.js';
import { fileFailure } from '../cli/files.js';
import { hint, print, printJson } from '../cli/output.js';
import { clean } from '../cli/text.js';
import { GushError } from '../engine/errors.js';
import { GUSHFILE_NAMES } from '../gushfile/find.js';

export default class Init extends GushCommand<typeof Init> {
  static override summary = 'Write a starter Gushfile in the current folder.';
  static override description = 'It never overwrites one. --gushfile names another file to write.';
  static override examples = ['gush init', 'gush init -f Gushfile.mjs'];

  async run(): Promise<void> {
    const { gushfile, json } = this.flags;
    const path = gushfile ?? 'Gushfile.ts';
    const existing = (gushfile ? [gushfile] : GUSHFILE_NAMES).find((name) => existsSync(name));
    if (existing) throw new GushError(`${existing} exists already. Edit it, or move it away first.`);
    if (!/\.m?[jt]s$/.test(path))
      throw this.misuse('The starter is a module: end its name with .ts, .mts, .js or .mjs.');
    const typed = await readFile(new URL('../cli/starter.txt', import.meta.url), 'utf8');
    const starter = path.endsWith('ts') ? typed : typed.replace(/Job<.*>/, 'Job');
    await writeFile(path, starter, { flag: 'wx' }).catch((error: unknown) => {
      throw fileFailure('write', path, error);
    });
    if (json) return printJson({ path });
    print(`Wrote ${clean(path)}`);
    hint(`Try it: gush run Hello${GUSHFILE_NAMES.includes(path) ? '' : ' with the same --gushfile'}`);
  }
}
