/** Places a drawing's boxes. Dagre cannot join lines to a frame, so each frame is laid out alone and then as one node. */
import { Graph, layout } from '@dagrejs/dagre';
import type { Box, Drawing, Link } from '../../src/viz/drawing.js';
import { type Line, linesOf, notesOf, titleOf, widthOf } from '../../src/viz/look.js';
import { href, jobHref } from '../route.js';

export interface Point {
  x: number;
  y: number;
}

export interface Placed extends Point {
  box: Box;
  width: number;
  height: number;
  title: string;
  notes: string[];
}

export interface Layout {
  width: number;
  height: number;
  /** A frame comes before the boxes inside it. */
  boxes: Placed[];
  lines: { line: Line; points: Point[] }[];
}

export const LINE_HEIGHT = 16;
const PADDING = 14;
const ARROW = 8;
/** Sizes go in steps, so that a changing count seldom moves the boxes. */
const WIDTH_STEP = 24;

/** One job's page, or the list of the jobs that are folded together. */
export function addressOf(box: Box, { flowId }: Drawing): string {
  return box.counts.total === 1 ? jobHref(flowId!, box.first) : href(['jobs'], { flow: flowId, class: box.class });
}

export type Direction = 'LR' | 'TB';

/** Across the page, unless running down it shows the boxes clearly larger. */
export function layOut(drawing: Drawing, room: { width: number; height: number }): Layout & { direction: Direction } {
  const scaleOf = ({ width, height }: Layout): number => Math.min(1, room.width / width, room.height / height);
  const across = layOutAlong(drawing, 'LR');
  const down = scaleOf(across) < 0.7 && layOutAlong(drawing, 'TB');
  return down && scaleOf(down) > 1.3 * scaleOf(across) ? { ...down, direction: 'TB' } : { ...across, direction: 'LR' };
}

function layOutAlong(drawing: Drawing, rankdir: Direction): Layout {
  const lines = linesOf(drawing);
  const keyOf = (end: Box | Link): string => ('id' in end ? `box ${end.id}` : `link ${drawing.links.indexOf(end)}`);
  const frameOf = (end: Box | Link): number | null => ('id' in end ? end : drawing.boxes[end.to[0]!]!).within;

  /** The end itself if it is in the frame, or else the frame around it that is. */
  function lift(end: Box | Link, frame: number | null): Box | Link | undefined {
    const around = frameOf(end);
    return around === frame ? end : around === null ? undefined : lift(drawing.boxes[around]!, frame);
  }

  function layOutFrame(frame: number | null): Layout {
    const graph = new Graph().setGraph({ rankdir, nodesep: 18, ranksep: 52 });
    const parts = drawing.boxes
      .filter((box) => box.within === frame)
      .map((box) => {
        const [title, notes] = [titleOf(box), notesOf(box, drawing)];
        const inside = box.frame ? layOutFrame(box.id) : undefined;
        const text = Math.max(widthOf(title, 13) + 14, ...notes.map((note) => widthOf(note, 10.5)));
        const heading = LINE_HEIGHT * (1 + (inside ? 1 : notes.length)) + 18;
        const shown = inside ? [notes.join(' · ')] : notes;
        const least = inside ? Math.max(inside.width, widthOf(shown[0]!, 10.5)) : 96;
        const width = Math.ceil((Math.max(text, least) + 2 * PADDING) / WIDTH_STEP) * WIDTH_STEP;
        const size = { width, height: heading + (inside ? inside.height + PADDING : 0) };
        graph.setNode(keyOf(box), { ...size });
        return { placed: { box, title, notes: shown, ...size }, inside, heading };
      });
    const joined = lines.flatMap((line) => {
      const [from, to] = [lift(line.from, frame), lift(line.to, frame)];
      if (!from || !to || from === to) return [];
      for (const end of [from, to]) if (!('id' in end)) graph.setNode(keyOf(end), { width: 1, height: 1 });
      graph.setEdge(keyOf(from), keyOf(to), {});
      return { line, from: keyOf(from), to: keyOf(to) };
    });
    layout(graph);

    const { width = 0, height = 0 } = graph.graph();
    const whole: Layout = { width, height, boxes: [], lines: [] };
    const route = routerOf(graph, rankdir);
    for (const { line, from, to } of joined) whole.lines.push({ line, points: route(from, to) });
    for (const { placed, inside, heading } of parts) {
      const centre = graph.node(keyOf(placed.box));
      const corner = { x: centre.x - placed.width / 2, y: centre.y - placed.height / 2 };
      whole.boxes.push({ ...placed, ...corner });
      if (!inside) continue;
      const move = <P extends Point>(point: P): P => ({
        ...point,
        x: point.x + centre.x - inside.width / 2,
        y: point.y + corner.y + heading,
      });
      whole.boxes.push(...inside.boxes.map(move));
      whole.lines.push(...inside.lines.map(({ line, points }) => ({ line, points: points.map(move) })));
    }
    return whole;
  }
  return layOutFrame(null);
}

/** A line runs straight through each rank and turns only in the gaps between them, so it crosses no box. */
function routerOf(graph: Graph, direction: Direction): (from: string, to: string) => Point[] {
  const [along, size] = direction === 'LR' ? (['x', 'width'] as const) : (['y', 'height'] as const);
  const depths = new Map<number, number>();
  for (const node of graph.nodes().map((key) => graph.node(key))) {
    depths.set(node[along], Math.max(node[size], depths.get(node[along]) ?? 0));
  }
  const moved = ({ x, y }: Point, by: number): Point => (along === 'x' ? { x: x + by, y } : { x, y: y + by });
  const edgeOfRank = (point: Point, sign: number): Point => moved(point, (sign * depths.get(point[along])!) / 2);
  return (from, to) => {
    const [source, target] = [graph.node(from), graph.node(to)];
    const bends = (graph.edge(from, to).points as Point[]).slice(1, -1).filter((point) => depths.has(point[along]));
    return [
      moved(source, source[size] / 2),
      edgeOfRank(source, 1),
      ...bends.flatMap((bend) => [edgeOfRank(bend, -1), edgeOfRank(bend, 1)]),
      moved(edgeOfRank(target, -1), -ARROW),
      moved(target, -target[size] / 2),
    ];
  };
}

/** A curve through the points that is level at each of them. */
export function curveOf(points: Point[], direction: Direction): string {
  const steps = points.map(({ x, y }, at) => {
    const last = points[at - 1];
    if (!last) return `M${x},${y}`;
    const [midX, midY] = [(last.x + x) / 2, (last.y + y) / 2];
    return direction === 'LR'
      ? `C${midX},${last.y} ${midX},${y} ${x},${y}`
      : `C${last.x},${midY} ${x},${midY} ${x},${y}`;
  });
  return steps.join('');
}
