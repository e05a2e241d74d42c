import { select } from 'd3-selection';
import { type D3ZoomEvent, zoom, zoomIdentity } from 'd3-zoom';
import { type KeyboardEvent, type ReactNode, useEffect, useMemo, useRef, useState } from 'react';
import type { JobState } from '../../src/engine/states.js';
import type { Drawing } from '../../src/viz/drawing.js';
import { breakdown, criticalNote, stateOf } from '../../src/viz/look.js';
import { STACKED } from '../parts/values.js';
import { addressOf, curveOf, layOut, LINE_HEIGHT, type Placed } from './layout.js';

const MARGIN = 24;
const TALLEST = 560;
const READABLE = 0.65;
const FOCUS_ORDER = ['failed', 'running', 'waiting', 'enqueued'] as const;
const PAN_KEYS: Record<string, [number, number]> = {
  ArrowLeft: [60, 0],
  ArrowRight: [-60, 0],
  ArrowUp: [0, 60],
  ArrowDown: [0, -60],
};
const ZOOM_KEYS: Record<string, number> = { '+': 1.3, '=': 1.3, '-': 1 / 1.3 };

export function Graph({ drawing }: { drawing: Drawing }): ReactNode {
  const { width, height, boxes, lines, direction } = useMemo(
    () => layOut(drawing, { width: innerWidth, height: TALLEST }),
    [JSON.stringify(drawing)],
  );
  const svg = useRef<SVGSVGElement>(null);
  /** Once the user has moved the picture, it stays where they put it. */
  const isMoved = useRef(false);
  const [transform, setTransform] = useState(zoomIdentity);
  const [zoomer] = useState(() =>
    zoom<SVGSVGElement, unknown>()
      .scaleExtent([0.05, 3])
      // The wheel alone scrolls the page; a pinch arrives as the wheel with Ctrl.
      .filter((event: MouseEvent) => (event.type === 'wheel' ? event.ctrlKey || event.metaKey : !event.button))
      .wheelDelta((event: WheelEvent) => -Math.max(-30, Math.min(30, event.deltaY)) / 100)
      .on('zoom', (event: D3ZoomEvent<SVGSVGElement, unknown>) => {
        isMoved.current = true;
        setTransform(event.transform);
      }),
  );
  const canvas = () => select(svg.current!);

  /** A graph that would need a scale below `least` is shown in part, around the job that matters most. */
  function fit(least = 0): void {
    const room = { width: svg.current!.clientWidth, height: svg.current!.clientHeight };
    const whole = Math.min(1.1, (room.width - 2 * MARGIN) / width, (room.height - 2 * MARGIN) / height);
    const scale = Math.max(least, whole);
    const inState = (state: JobState): Placed[] => boxes.filter(({ box }) => !box.frame && box.counts[state]);
    const focus = FOCUS_ORDER.flatMap(inState)[0] ?? boxes[0]!;
    const offset = (available: number, needed: number, centre: number): number => {
      const spare = available - needed * scale;
      return spare >= 2 * MARGIN
        ? spare / 2
        : Math.max(spare - MARGIN, Math.min(MARGIN, available / 2 - centre * scale));
    };
    const x = offset(room.width, width, focus.x + focus.width / 2);
    const y = offset(room.height, height, focus.y + focus.height / 2);
    zoomer.transform(canvas(), zoomIdentity.translate(x, y).scale(scale));
    isMoved.current = least === 0;
  }

  function press(event: KeyboardEvent): void {
    const [pan, factor] = [PAN_KEYS[event.key], ZOOM_KEYS[event.key]];
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (pan) zoomer.translateBy(canvas(), pan[0] / transform.k, pan[1] / transform.k);
    else if (factor) zoomer.scaleBy(canvas(), factor);
    else if (event.key === '0') fit();
    else return;
    event.preventDefault();
  }

  function reveal(placed: Placed, element: Element): void {
    const [own, frame] = [element.getBoundingClientRect(), svg.current!.getBoundingClientRect()];
    const isOutside =
      own.left < frame.left || own.right > frame.right || own.top < frame.top || own.bottom > frame.bottom;
    if (isOutside && element.matches(':focus-visible'))
      zoomer.translateTo(canvas(), placed.x + placed.width / 2, placed.y + placed.height / 2);
  }

  useEffect(() => zoomer(canvas()), []);
  useEffect(() => {
    const observer = new ResizeObserver(() => svg.current && !isMoved.current && fit(READABLE));
    observer.observe(svg.current!);
    return () => observer.disconnect();
  }, [width, height]);

  return (
    <div className="graph">
      <svg
        ref={svg}
        tabIndex={0}
        role="group"
        aria-label="The flow's graph. Arrow keys pan, plus and minus zoom, and 0 fits it."
        onKeyDown={press}
        style={{ height: Math.min(TALLEST, Math.max(240, height + 3 * MARGIN)) }}
      >
        <marker
          id="arrow"
          viewBox="0 0 8 8"
          refX="8"
          refY="4"
          markerWidth="8"
          markerHeight="8"
          markerUnits="userSpaceOnUse"
          orient="auto"
        >
          <path d="M0,0L8,4L0,8z" />
        </marker>
        <g transform={transform.toString()}>
          {boxes.map((placed) => (
            <a
              key={placed.box.id}
              href={addressOf(placed.box, drawing)}
              onFocus={(event) => reveal(placed, event.currentTarget)}
            >
              <Node {...placed} />
            </a>
          ))}
          {lines.map(({ line, points }, at) => (
            <path
              key={at}
              d={curveOf(points, direction)}
              className={`edge${line.critical ? ' critical' : ''}${line.conditional ? ' conditional' : ''}`}
              markerEnd={'id' in line.to ? 'url(#arrow)' : undefined}
            />
          ))}
        </g>
      </svg>
      <div className="actions">
        <button aria-label="Zoom in" onClick={() => zoomer.scaleBy(canvas(), ZOOM_KEYS['+']!)}>
          +
        </button>
        <button aria-label="Zoom out" onClick={() => zoomer.scaleBy(canvas(), ZOOM_KEYS['-']!)}>
          −
        </button>
        <button onClick={() => fit()}>Fit</button>
      </div>
      <Legend drawing={drawing}>Drag to pan; pinch or Ctrl-scroll to zoom.</Legend>
    </div>
  );
}

export function Legend({ drawing, children }: { drawing: Drawing; children: ReactNode }): ReactNode {
  return (
    <p className="legend">
      {breakdown(drawing.counts).map(({ state, text }) => (
        <span key={state} className={state}>
          {text}
        </span>
      ))}
      {drawing.critical && <span className="critical">{criticalNote(drawing)}</span>}
      <small>
        {drawing.thinned && 'Implied links are left out. '}
        {children}
      </small>
    </p>
  );
}

function Node({ box, x, y, width, height, title, notes }: Placed): ReactNode {
  const { total } = box.counts;
  const isFold = total > 1 && !box.frame;
  let filled = 0;
  return (
    <g className={`node ${stateOf(box)}${box.frame ? ' frame' : ''}`} transform={`translate(${x},${y})`}>
      {isFold && <rect className="body" x={4} y={-4} width={width} height={height} rx={8} />}
      <rect className="body" width={width} height={height} rx={8} />
      <circle cx={17} cy={17} r={4} />
      <text className="title" x={27} y={21.5}>
        {title}
      </text>
      {notes.map((note, at) => (
        <text key={at} x={13} y={21.5 + LINE_HEIGHT * (at + 1)}>
          {note}
        </text>
      ))}
      {isFold &&
        STACKED.filter((state) => box.counts[state]).map((state) => {
          const share = ((width - 26) * box.counts[state]!) / total;
          return (
            <rect
              key={state}
              className={`share ${state}`}
              x={13 + (filled += share) - share}
              y={height - 8}
              width={share}
              height={3}
            />
          );
        })}
    </g>
  );
}
