import { type ReactNode, useEffect, useRef } from 'react';
import uPlot from 'uplot';
import 'uplot/dist/uPlot.min.css';
import type { Activity } from '../../src/engine/activity/report.js';

const HEIGHT = 200;
/** A canvas cannot follow the theme, so these suit both. */
const [AXIS, GRID] = ['#7d889b', '#7d889b26'];
const SERIES = [
  ['succeeded', '#22a05a'],
  ['retried', '#d99a06'],
  ['failed', '#e5484d'],
] as const;

export default function Throughput({ activity: { points } }: { activity: Activity }): ReactNode {
  const [frame, chart] = [useRef<HTMLDivElement>(null), useRef<uPlot>(null)];
  useEffect(() => {
    const axis = { stroke: AXIS, grid: { stroke: GRID, width: 1 }, ticks: { show: false } };
    const series = SERIES.map(([label, stroke]) => ({
      label,
      stroke,
      fill: `${stroke}22`,
      width: 2,
      points: { show: false },
    }));
    const plot = (chart.current = new uPlot(
      {
        width: frame.current!.clientWidth,
        height: HEIGHT,
        series: [{ label: 'at' }, ...series],
        axes: [
          axis,
          {
            ...axis,
            size: 64,
            incrs: [0, 1, 2, 3, 4, 5, 6, 7, 8].flatMap((power) => [1, 2, 5].map((step) => step * 10 ** power)),
          },
        ],
        scales: { y: { range: (_plot, _least, most) => [0, Math.max(4, most * 1.1)] } },
        cursor: { drag: { x: false, y: false }, y: false },
      },
      [[]],
      frame.current!,
    ));
    const observer = new ResizeObserver(([entry]) => plot.setSize({ width: entry!.contentRect.width, height: HEIGHT }));
    observer.observe(frame.current!);
    return () => {
      observer.disconnect();
      plot.destroy();
    };
  }, []);
  useEffect(() => {
    const times = points.map(({ at }) => Date.parse(at) / 1000);
    chart.current!.setData([times, ...SERIES.map(([outcome]) => points.map((point) => point[outcome]))]);
  }, [points]);
  return <div className="chart" ref={frame} role="img" aria-label="Attempts over time, by outcome" />;
}
