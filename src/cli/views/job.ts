/** What `show` prints of one job. */
import type { JobData, LogLine, StoredError } from '../../engine/data.js';
import { paint } from '../output.js';
import { clean, cleanLines, elapsed, localTime, preview, someOf } from '../text.js';
import { errorLine, timeFact } from './flow.js';
import { markOf, tint } from './states.js';
import { facts, sections, table } from './table.js';

const LOG_TAIL = 20;
const LONGEST_VALUE = 2000;

const heading = (title: string, lines: string[]): string[] => (lines.length > 0 ? [paint.bold(title), ...lines] : []);
const unlessEmpty = (value: object): string | false => Object.keys(value).length > 0 && preview(value, LONGEST_VALUE);

function errorLines(error: StoredError | null | undefined, lead = ''): string[] {
  if (!error) return [];
  const frames = cleanLines(error.stack ?? '').filter((line) => /^\s+at /.test(line));
  return [
    ...cleanLines(`${lead}${error.name}: ${error.message}`).map((line) => paint.red(line)),
    ...frames.map((line) => paint.dim(line)),
    ...errorLines(error.cause, 'Caused by '),
  ];
}

export function logLines({ at, job, text }: LogLine, isNamed = true): string[] {
  const time = paint.dim(process.stdout.isTTY ? localTime(at).slice(11) : at);
  return cleanLines(text).map((line) => `${time} ${isNamed ? `${paint.cyan(clean(job))} ` : ''}${line}`);
}

export function jobView(job: JobData, log: LogLine[]): string[] {
  const { state, decision, history } = job;
  const attempts = history.map((past) => [
    String(past.attempt),
    past.outcome === 'lost' || past.outcome === 'interrupted' ? paint.yellow(past.outcome) : tint(past.outcome),
    past.startedAt === null ? '' : localTime(past.startedAt),
    elapsed(past),
    clean([past.worker, past.error && errorLine(past.error, 160)].filter(Boolean).join(' ')),
  ]);
  return sections(
    [`${markOf(state)} ${paint.bold(clean(job.name))} ${tint(state)}`],
    facts({
      Reason: job.reason && clean(job.reason),
      Label: job.label && clean(job.label),
      Flow: clean(job.flowId),
      Class: clean(job.kind === 'job' ? job.class : `${job.class} (${job.kind})`),
      Queue: clean(job.queue) + (job.priority === 0 ? '' : `, priority ${job.priority}`),
      After: someOf(job.parents, 10),
      Progress: job.progress !== null && `${Math.floor(job.progress * 100)}%`,
      Enqueued: timeFact(job.enqueuedAt),
      Started: timeFact(job.startedAt),
      Took: job.finishedAt && elapsed(job),
      Worker: job.worker && clean(job.worker),
      Decision:
        decision &&
        clean(
          `${decision.verdict} by ${decision.by}, ${localTime(decision.at)}${decision.reason ? `: ${decision.reason}` : ''}`,
        ),
      Args: job.args && unlessEmpty(job.args),
      Item: 'item' in job && preview(job.item, LONGEST_VALUE),
      Params: unlessEmpty(job.params),
      Properties: unlessEmpty(job.properties),
      Output: state === 'succeeded' && preview(job.output, LONGEST_VALUE),
    }),
    errorLines(job.error),
    heading('Attempts', history.length > 1 ? table(attempts, { right: [0, 3] }) : []),
    heading(
      log.length > LOG_TAIL ? `Log, the last ${LOG_TAIL} lines` : 'Log',
      log.slice(-LOG_TAIL).flatMap((line) => logLines(line, false)),
    ),
  );
}
