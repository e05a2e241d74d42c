import { fileURLToPath } from 'node:url';
import { Config, run, settings } from '@oclif/core';
import { report, UsageError } from './failure.js';
import { flush, guardStreams } from './output.js';

const TAKES_VALUE = ['-f', '--gushfile', '-r', '--url', '--redis', '-n', '--namespace'];

/** oclif wants the command first. People also write `gush -f FILE list` and `gush help list`. */
function commandFirst(argv: string[]): string[] {
  const at = argv.findIndex((word, index) => !word.startsWith('-') && !TAKES_VALUE.includes(argv[index - 1] ?? ''));
  if (at < 0) return argv.includes('--version') || argv.includes('-v') ? ['--version'] : ['--help'];
  const rest = argv.toSpliced(at, 1);
  return argv[at] === 'help' ? commandFirst([...rest, '--help']) : [argv[at]!, ...rest];
}

async function checkCommand(config: Config, id: string): Promise<void> {
  if (id.startsWith('-') || config.findCommand(id)) return;
  const { nearest } = await import('../engine/values/suggest.js');
  const best = nearest(id, config.commandIDs);
  throw new UsageError(`Unknown command "${id}".${best ? ` Did you mean "${best}"?` : ''}`, 'gush --help');
}

/** Runs one command and ends the process, whatever handles a Gushfile or a job has left open. */
export async function main(given: string[]): Promise<never> {
  guardStreams();
  settings.enableAutoTranspile = false;
  try {
    const argv = commandFirst(given);
    const root = fileURLToPath(new URL('../../', import.meta.url));
    const config = await Config.load({ root, userPlugins: false, devPlugins: false });
    await checkCommand(config, argv[0]!);
    await run(argv, config);
  } catch (error) {
    process.exitCode = report(error);
  }
  await flush();
  process.exit();
}
