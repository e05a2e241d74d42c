/** The rows of a Gantt chart. */
import { ValidationError } from '../engine/errors.js';
import type { Box, Drawing } from './drawing.js';
import { breakdown, duration, printable } from './look.js';

/** Times are milliseconds since 1970. A folded row runs from its first job's start to its last job's end. */
export interface Row {
  box: Box;
  ready: number;
  start: number;
  end: number;
}

export interface Timeline {
  rows: Row[];
  from: number;
  to: number;
}

/** Jobs that have not been ready yet have no row, and a frame's time is told by the jobs inside it. */
export function timelineOf(drawing: Drawing, now: number): Timeline {
  const rows = drawing.boxes
    .filter((box) => !box.frame && (box.enqueuedAt ?? box.startedAt) !== null)
    .map((box) => rowOf(box, now))
    .sort((a, b) => a.ready - b.ready || a.start - b.start);
  if (rows.length === 0) {
    throw new ValidationError(
      `A timeline needs a flow that has started, and no job of ${printable(drawing.name)} has. ` +
        'Start a flow and draw that, or leave out the timeline.',
    );
  }
  return { rows, from: rows[0]!.ready, to: Math.max(...rows.map((row) => row.end)) };
}

function rowOf(box: Box, now: number): Row {
  const { counts, enqueuedAt, startedAt, finishedAt } = box;
  const ready = Date.parse((enqueuedAt ?? startedAt)!);
  const isLive = counts.enqueued || counts.running || counts.waiting;
  const end = Math.max(ready, isLive ? now : Date.parse(finishedAt ?? startedAt ?? enqueuedAt!));
  const start = startedAt === null ? end : Math.min(end, Math.max(ready, Date.parse(startedAt)));
  return { box, ready, start, end };
}

export function outcomeOf({ box, start, end }: Row): string {
  const states = breakdown(box.counts).map(({ state, text }) => (box.counts.total > 1 ? text : state));
  return [...states, ...(box.startedAt === null ? [] : [duration(end - start)])].join(' · ');
}
