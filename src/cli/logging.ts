import type { Gush } from '../engine/client/gush.js';
import type { GushEvent } from '../engine/events.js';
import { paint, print, tell, toJson } from './output.js';
import { clean, localTime, preview } from './text.js';
import { errorLine } from './views/flow.js';
import { titleOf } from './views/states.js';

const LEVELS = ['trace', 'debug', 'info', 'warn', 'error', 'fatal', 'silent'];

/** For `run`: pino would draw over the live view. A logger object that the Gushfile sets is left alone. */
export function logBesideView(gush: Gush): void {
  const { logger } = gush.runtime.config;
  if (typeof logger === 'object' || (logger !== undefined && !process.stderr.isTTY)) return;
  const isLevelEnabled = (level: string): boolean => LEVELS.indexOf(level) >= LEVELS.indexOf(logger ?? 'warn');
  const at =
    (level: string, colour: (text: string) => string) =>
    (facts: object, message: string): void => {
      const isInView = logger === undefined && 'attempt' in facts;
      if (isLevelEnabled(level) && !isInView) tell(`${colour(clean(message))} ${paint.dim(preview(facts))}`);
    };
  const [debug, info] = [at('debug', paint.dim), at('info', paint.cyan)];
  gush.override({
    logger: { debug, info, warn: at('warn', paint.yellow), error: at('error', paint.red), isLevelEnabled },
  });
}

export function printEvent(event: GushEvent, asJson: boolean): void {
  const error = 'error' in event && event.error ? { name: event.error.name, message: event.error.message } : undefined;
  if (asJson) return print(toJson({ ...event, error }));
  const subject =
    'worker' in event
      ? [clean(`${event.worker.host}:${event.worker.pid}`)]
      : [titleOf(event.flow), 'job' in event && clean(event.job.name), error && paint.red(errorLine(error))];
  const time = paint.dim(process.stdout.isTTY ? localTime(event.at).slice(11) : event.at);
  print([time, (error ? paint.red : paint.cyan)(event.type.padEnd(16)), ...subject].filter(Boolean).join(' '));
}
