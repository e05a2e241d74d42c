import { createRequire } from 'node:module';
import { fileURLToPath } from 'node:url';
import { Config, type Interfaces, run, settings } from '@oclif/core';
import { nearest } from '../engine/values/suggest.js';
import { UsageError } from './failure.js';

/** Has oclif run the command that the first word names. */
export async function dispatch(argv: string[]): Promise<void> {
  const [id = ''] = argv;
  const root = fileURLToPath(new URL('../../', import.meta.url));
  const own = createRequire(root)('./package.json') as Interfaces.PJSON;
  // Finding a plugin takes longer than most queries, and only its own command needs it.
  const pjson = id.startsWith('autocomplete') ? own : { ...own, oclif: { ...own.oclif, plugins: undefined } };
  settings.enableAutoTranspile = false;
  const config = await Config.load({ root, pjson, userPlugins: false, devPlugins: false });
  if (!id.startsWith('-') && !config.findCommand(id)) {
    const best = nearest(id, [...config.commandIDs, 'autocomplete']);
    throw new UsageError(`Unknown command "${id}".${best ? ` Did you mean "${best}"?` : ''}`, 'gush --help');
  }
  await run(argv, config);
}
