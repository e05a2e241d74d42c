/** States, times and users' values. All of a user's text is drawn as text. */
import { type ReactNode, useState } from 'react';
import type { Counts, StoredError } from '../../src/engine/data.js';
import { isSettled, JOB_STATES } from '../../src/engine/states.js';
import { breakdown, duration } from '../../src/viz/look.js';
import { number } from '../format.js';

const LONGEST_SHOWN = 20_000;

/** The order of a bar's parts, from what is done to what has yet to start. */
export const STACKED = [...JOB_STATES.filter(isSettled), 'running', 'waiting', 'enqueued', 'pending'] as const;

export function State({ is }: { is: string }): ReactNode {
  return <span className={`state ${is}`}>{is}</span>;
}

export function Bar({ counts }: { counts: Counts }): ReactNode {
  const text = breakdown(counts)
    .map((part) => part.text)
    .join(', ');
  return (
    <span className="bar" role="img" aria-label={text} title={text}>
      {STACKED.map(
        (state) => !!counts[state] && <i key={state} className={state} style={{ flexGrow: counts[state] }} />,
      )}
    </span>
  );
}

export function Progress({ counts }: { counts: Counts }): ReactNode {
  return (
    <span className="progress">
      <Bar counts={counts} />
      <span>
        {number((counts.succeeded ?? 0) + (counts.skipped ?? 0))}/{number(counts.total)}
      </span>
    </span>
  );
}

export function Time({ at }: { at: string | null }): ReactNode {
  if (at === null) return null;
  const ahead = Date.parse(at) - Date.now();
  const [span] = duration(Math.round(Math.abs(ahead) / 1000) * 1000).split(' ');
  return (
    <time dateTime={at} title={new Date(at).toLocaleString()}>
      {Math.abs(ahead) < 1000 ? 'just now' : ahead < 0 ? `${span} ago` : `in ${span}`}
    </time>
  );
}

export function Text({ text }: { text: string }): ReactNode {
  const [isWhole, setWhole] = useState(false);
  const isCut = !isWhole && text.length > LONGEST_SHOWN;
  return (
    <pre tabIndex={0}>
      {isCut ? `${text.slice(0, LONGEST_SHOWN)}… ` : text}
      {isCut && <button onClick={() => setWhole(true)}>Show all {number(text.length)} characters</button>}
    </pre>
  );
}

export function Json({ value }: { value: unknown }): ReactNode {
  const line = JSON.stringify(value) ?? 'null';
  return <Text text={line.length <= 50 ? line : JSON.stringify(value, null, 2)} />;
}

export const errorLine = ({ name, message }: StoredError): string => `${name}: ${message}`;

export function Stack({ error }: { error: StoredError }): ReactNode {
  const lines: string[] = [];
  for (let next: StoredError | undefined = error; next; next = next.cause) {
    const code = next.code === undefined ? '' : ` (${next.code})`;
    const frames = next.stack?.split('\n').filter((line) => /^\s+at /.test(line)) ?? [];
    lines.push(`${next === error ? '' : 'Caused by '}${errorLine(next)}${code}`, ...frames);
  }
  return <Text text={lines.join('\n')} />;
}
