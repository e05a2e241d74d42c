import { constants } from 'node:os';

/** On a terminal, one Ctrl-C arrives twice under `npx` or `npm run`, which pass on what the terminal also sends. */
const ECHO_WITHIN = 200;

/** Aborts at the first SIGINT or SIGTERM. A second one ends the process at once. */
export function onInterrupt(announce: () => void = () => {}): AbortSignal {
  const controller = new AbortController();
  let firstAt = 0;
  const hear = (signal: NodeJS.Signals): void => {
    if (controller.signal.aborted) {
      const isEcho = signal === 'SIGINT' && process.stdin.isTTY && performance.now() - firstAt < ECHO_WITHIN;
      if (!isEcho) process.exit(128 + constants.signals[signal]);
      return;
    }
    firstAt = performance.now();
    announce();
    controller.abort();
  };
  process.on('SIGINT', hear).on('SIGTERM', hear);
  return controller.signal;
}
