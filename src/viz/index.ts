import { extname } from 'node:path';
import { ValidationError } from '../engine/errors.js';
import type { Graph } from '../engine/graph.js';
import { checkOptions } from '../engine/values/check.js';
import { fold } from './fold.js';
import { drawGantt } from './gantt.js';
import { printable } from './look.js';
import { drawFlowchart, drawMermaidGantt } from './mermaid.js';
import { timelineOf } from './timeline.js';

export type VizFormat = 'svg' | 'png' | 'dot' | 'mermaid';

export interface RenderOptions {
  /** `'svg'` by default. */
  format?: VizFormat;
  /** Draw a Gantt chart of when the jobs were queued and ran, in place of the graph. */
  timeline?: boolean;
}

const EXTENSIONS = new Map<string, VizFormat>([
  ['.svg', 'svg'],
  ['.png', 'png'],
  ['.dot', 'dot'],
  ['.gv', 'dot'],
  ['.mmd', 'mermaid'],
]);
const FORMATS = [...new Set(EXTENSIONS.values())];

/** The format that a file's extension asks for. */
export function formatOf(path: string): VizFormat {
  const format = EXTENSIONS.get(extname(path).toLowerCase());
  if (format) return format;
  throw new ValidationError(
    `Cannot tell a picture format from "${printable(path)}". End the name with one of ${[...EXTENSIONS.keys()].join(', ')}.`,
  );
}

/** Draws a workflow or flow, folding what is too big to read. PNG gives bytes, and the other formats text. */
export function render(graph: Graph, options: RenderOptions & { format: 'png' }): Promise<Uint8Array>;
export function render(graph: Graph, options?: RenderOptions & { format?: Exclude<VizFormat, 'png'> }): Promise<string>;
export function render(graph: Graph, options?: RenderOptions): Promise<string | Uint8Array>;
export async function render(graph: Graph, options: RenderOptions = {}): Promise<string | Uint8Array> {
  check(graph, options);
  const { format = 'svg', timeline = false } = options;
  const text = timeline ? drawTimeline(graph, format) : await drawGraph(graph, format);
  return format === 'png' ? (await import('./png.js')).rasterize(text) : text;
}

async function drawGraph(graph: Graph, format: VizFormat): Promise<string> {
  const drawing = fold(graph);
  if (format === 'mermaid') return drawFlowchart(drawing);
  const dot = (await import('./dot.js')).drawDot(drawing);
  return format === 'dot' ? dot : (await import('./svg.js')).layOut(dot);
}

function drawTimeline(graph: Graph, format: VizFormat): string {
  if (format === 'dot') throw new ValidationError('DOT cannot hold a timeline. Use svg, png or mermaid.');
  const drawing = fold(graph, { showSlowest: true });
  return (format === 'mermaid' ? drawMermaidGantt : drawGantt)(drawing, timelineOf(drawing, Date.now()));
}

function check(graph: Graph, options: RenderOptions): void {
  if (typeof graph?.topology !== 'function') {
    throw new ValidationError('render() takes a Graph. Pass it the result of `await flow.graph()`.');
  }
  checkOptions(options, ['format', 'timeline'], 'render()');
  if (options.format !== undefined && !FORMATS.includes(options.format)) {
    throw new ValidationError(`There is no picture format "${options.format}". Use one of ${FORMATS.join(', ')}.`);
  }
}
