import type { ReactNode } from 'react';
import type { Drawing } from '../../src/viz/drawing.js';
import { duration, stateOf, titleOf } from '../../src/viz/look.js';
import { outcomeOf, timelineOf } from '../../src/viz/timeline.js';
import { Empty } from '../parts/layout.js';
import { Legend } from './graph.js';
import { addressOf } from './layout.js';

const TICKS = [0, 0.25, 0.5, 0.75];

export function Timeline({ drawing }: { drawing: Drawing }): ReactNode {
  if (!drawing.boxes.some((box) => !box.frame && (box.enqueuedAt ?? box.startedAt))) {
    return <Empty title="No job has been ready yet." />;
  }
  const { rows, from, to } = timelineOf(drawing, Date.now());
  const span = Math.max(1, to - from);
  const place = (start: number, end: number) => ({
    left: `${(100 * (start - from)) / span}%`,
    width: `${(100 * (end - start)) / span}%`,
  });
  return (
    <>
      <div className="timeline">
        <div className="axis">
          <span />
          <div>
            {TICKS.map((tick) => (
              <span key={tick}>{tick === 0 ? '0' : duration(span * tick)}</span>
            ))}
          </div>
          <span>{duration(span)}</span>
        </div>
        {rows.map((row) => (
          <a key={row.box.id} className={stateOf(row.box)} href={addressOf(row.box, drawing)}>
            <b>
              {row.box.critical && <i className="critical" role="img" aria-label="On the critical path" />}
              {titleOf(row.box)}
            </b>
            <div>
              <i
                className="queued"
                style={place(row.ready, row.start)}
                title={`queued for ${duration(row.start - row.ready)}`}
              />
              {row.box.startedAt && (
                <i className={row.box.critical ? 'ran on-path' : 'ran'} style={place(row.start, row.end)} />
              )}
            </div>
            <span title={outcomeOf(row)}>{outcomeOf(row)}</span>
          </a>
        ))}
      </div>
      <Legend drawing={drawing}>
        A thin bar is time spent waiting. {!drawing.critical && 'The critical path shows when the flow has ended.'}
      </Legend>
    </>
  );
}
