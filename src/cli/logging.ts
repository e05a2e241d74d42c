import type { Gush } from '../engine/client/gush.js';
import type { GushEvent } from '../engine/events.js';
import { paint, print, tell, toJson } from './output.js';
import { clean, localTime, preview } from './text.js';
import { errorLine } from './views/flow.js';
import { titleOf } from './views/states.js';

const ignore = (): void => {};

/** For `run`, whose view tells of each attempt already, and which pino would draw over. A Gushfile's logger stays. */
export function logBesideView(gush: Gush): void {
  if (gush.runtime.config.logger !== undefined) return;
  const warn = (facts: object, message: string): void => {
    if (!('attempt' in facts)) tell(`${paint.yellow(clean(message))} ${paint.dim(preview(facts))}`);
  };
  gush.override({ logger: { debug: ignore, info: ignore, warn, error: warn, isLevelEnabled: () => false } });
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
