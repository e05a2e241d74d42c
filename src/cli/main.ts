import { report } from './failure.js';
import { overviewOfCommands } from './help.js';
import { flush, guardStreams, print } from './output.js';

const TAKES_VALUE = ['-f', '--gushfile', '-r', '--url', '--redis', '-n', '--namespace'];

/** oclif wants the command first. People also write `gush -f FILE list` and `gush help list`. */
function commandFirst(argv: string[]): string[] {
  const at = argv.findIndex((word, index) => !word.startsWith('-') && !TAKES_VALUE.includes(argv[index - 1] ?? ''));
  if (at < 0) return argv.includes('--version') || argv.includes('-v') ? ['--version'] : ['--help'];
  const rest = argv.toSpliced(at, 1);
  return argv[at] === 'help' ? commandFirst([...rest, '--help']) : [argv[at]!, ...rest];
}

/** Runs one command and ends the process, whatever handles a Gushfile or a job has left open. */
export async function main(given: string[]): Promise<never> {
  guardStreams();
  try {
    const argv = commandFirst(given);
    if (argv[0] === '--help') print(overviewOfCommands());
    else await (await import('./dispatch.js')).dispatch(argv);
  } catch (error) {
    process.exitCode = report(error);
  }
  await flush();
  process.exit();
}
