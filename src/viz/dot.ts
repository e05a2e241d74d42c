import { digraph, type GraphBaseModel, type NodeAttributesObject, toDot } from 'ts-graphviz';
import type { JobKind } from '../engine/data.js';
import type { Box, Drawing, Link } from './drawing.js';
import { outwards } from './links.js';
import * as look from './look.js';

const SPACE_WIDTH = 0.278;

const SHAPES: Partial<Record<JobKind, NodeAttributesObject['shape']>> = {
  map: 'box3d',
  workflow: 'tab',
  gate: 'octagon',
  external: 'component',
  undo: 'note',
};

export function drawDot(drawing: Drawing): string {
  const direction = look.directionOf(drawing);
  const root = digraph(plainId(drawing.name) ?? 'workflow', {
    rankdir: direction,
    compound: true,
    label: heading(drawing),
    labelloc: 't',
    labeljust: 'l',
    fontname: 'Helvetica',
    bgcolor: 'white',
    pad: 0.3,
    nodesep: 0.25,
    // The margins of frames come out of this gap.
    ranksep: (3 + Math.max(1, ...drawing.boxes.map((box) => outwards(drawing.boxes, box.id).length))) / 8,
  });
  root.node({ fontname: 'Helvetica', margin: '0.16,0.08', height: 0.5, width: 1.1 });
  root.edge({ color: look.LINE, penwidth: 1.2, arrowsize: 0.7 });

  const frames = new Map<number | null, GraphBaseModel>([[null, root]]);
  for (const box of drawing.boxes) if (box.frame) frames.set(box.id, addFrame(frames.get(box.within)!, box, drawing));
  // Across the page, Graphviz fills a frame from the bottom up.
  const isFlipped = (box: Box): boolean => direction === 'LR' && box.within !== null;
  const nodes = drawing.boxes.filter((box) => !box.frame);
  for (const box of [...nodes.filter((node) => !isFlipped(node)), ...nodes.filter(isFlipped).reverse()]) {
    addNode(frames.get(box.within)!, box, drawing);
  }
  for (const link of drawing.links.filter(({ from }) => from.length > 1)) {
    const outer = frames.get(drawing.boxes[link.to[0]!]!.within)!;
    outer.node(ends(link, 'first', drawing)[0]!, { shape: 'point', width: 0.08, height: 0.08, color: look.LINE });
  }
  addLines(root, drawing, direction);
  return `${toDot(root)}\n`;
}

/** Graphviz joins only nodes, so a line to a frame aims at a box in it and is cut at the border. */
function addLines(root: GraphBaseModel, drawing: Drawing, direction: 'LR' | 'TB'): void {
  const lines = look.linesOf(drawing);
  const rankOf = (end: Box | Link): number => ('id' in end ? end.rank : drawing.boxes[end.to[0]!]!.rank - 0.5);
  const middle = (ids: string[]): string => ids[Math.floor(ids.length / 2)]!;
  for (const line of lines) {
    const { from, to, critical, conditional } = line;
    const [tails, heads] = [ends(from, 'last', drawing), ends(to, 'first', drawing)];
    const [tail, head] = [middle(tails), middle(heads)];
    // Down the page, a frame's heading takes up the gap above it.
    const minlen = 'id' in to && to.frame && direction === 'TB' ? 2 : 1;
    // Unseen lines, along the shortest link on each side of a frame, keep its other boxes in step.
    const isLastIn = lines.find((other) => other.to === to && rankOf(other.from) >= rankOf(to) - 1) === line;
    const isFirstOut = lines.find((other) => other.from === from && rankOf(other.to) <= rankOf(from) + 1) === line;
    for (const other of isLastIn ? heads : []) if (other !== head) root.edge([tail, other], { style: 'invis', minlen });
    for (const other of isFirstOut ? tails : []) if (other !== tail) root.edge([other, head], { style: 'invis' });
    root.edge([tail, head], {
      ...('id' in from && from.frame && { ltail: frameId(from) }),
      ...('id' in to ? to.frame && { lhead: frameId(to) } : { arrowhead: 'none' }),
      ...(minlen > 1 && { minlen }),
      ...(conditional && { style: 'dashed' }),
      ...(critical && { color: look.CRITICAL, penwidth: 2.2 }),
    });
  }
}

const plainId = (name: string): string | null => (/^\w[\w/.-]{0,63}$/.test(name) ? name : null);
const nodeId = (box: Box): string => plainId(box.first) ?? `#${box.id}`;
const frameId = (box: Box): string => `cluster_${box.id}`;

/** The nodes that stand for one end of a line: for a frame, those of its first or last rank. */
function ends(end: Box | Link, side: 'first' | 'last', drawing: Drawing): string[] {
  if (!('id' in end)) return [`#join ${drawing.links.indexOf(end)}`];
  if (!end.frame) return [nodeId(end)];
  const inner = drawing.boxes.filter((box) => box.within === end.id);
  const rank = (side === 'first' ? Math.min : Math.max)(...inner.map((box) => box.rank));
  return inner.filter((box) => box.rank === rank).flatMap((box) => ends(box, side, drawing));
}

function addNode(outer: GraphBaseModel, box: Box, drawing: Drawing): void {
  const { fill } = look.COLOURS[look.stateOf(box)];
  const shape = (box.kind && SHAPES[box.kind]) ?? (box.counts.total > 1 ? 'box3d' : 'box');
  const style = ['filled', shape === 'box' && 'rounded', box.optional && 'dashed'].filter(Boolean).join();
  outer.node(nodeId(box), {
    label: label(box, look.notesOf(box, drawing), 'center'),
    shape,
    style: style as NodeAttributesObject['style'],
    fillcolor: fill,
    color: look.borderOf(box),
    penwidth: box.critical ? 1.8 : 1.2,
    ...(shape === 'octagon' && { margin: '0.08,0.02' }),
  });
}

function addFrame(outer: GraphBaseModel, box: Box, drawing: Drawing): GraphBaseModel {
  const { fill, stroke } = look.COLOURS[look.stateOf(box)];
  const style = ['filled', box.kind !== 'map' && 'rounded', box.optional && 'dashed'].filter(Boolean).join();
  return outer.subgraph(frameId(box), {
    label: label(box, [look.notesOf(box, drawing).join(' · ')].filter(Boolean), 'left'),
    style: style as NodeAttributesObject['style'],
    fillcolor: `${fill}50`,
    color: stroke,
    margin: 12,
  });
}

/** Without fonts, Graphviz takes each byte of a letter past ASCII to be as wide as a space. Spaces make up the rest. */
function padded(content: string): string {
  const wide = content.replace(/[ -~·×]/g, '');
  const missing = look.widthOf(wide, 1) / SPACE_WIDTH - Buffer.byteLength(wide);
  return content + ' '.repeat(Math.max(0, Math.round(missing)));
}

function text(content: string, size: number, colour: string, bold = false): string {
  // Graphviz reads `\N` and its kin even in an HTML label.
  const escaped = look.escapeXml(padded(content)).replaceAll('\\', '\\\\');
  return `<font point-size="${size}" color="${colour}">${bold ? `<b>${escaped}</b>` : escaped}</font>`;
}

function table(rows: string[], attributes = 'border="0" cellpadding="1"'): string {
  return `<table cellspacing="0" ${attributes}>${rows.map((row) => `<tr>${row}</tr>`).join('')}</table>`;
}

function label(box: Box, notes: string[], align: 'left' | 'center'): string {
  const lines = [text(look.titleOf(box), 13, look.INK, true), ...notes.map((note) => text(note, 10, look.MUTED))];
  return `<${table(lines.map((line) => `<td align="${align}">${line}</td>`))}>`;
}

function heading(drawing: Drawing): string {
  const key = (mark: string, words: string): string =>
    `<td>${table(['<td></td>'], `fixedsize="true" ${mark}`)}</td><td>${text(words, 10, look.INK)}</td><td width="8"></td>`;
  const keys = look.breakdown(drawing.counts).map(({ state, text: words }) => {
    const { fill, stroke } = look.COLOURS[state];
    return key(`width="10" height="10" border="1" cellborder="0" bgcolor="${fill}" color="${stroke}"`, words);
  });
  const note = look.criticalNote(drawing);
  if (note) keys.push(key(`width="18" height="3" border="0" cellpadding="0" bgcolor="${look.CRITICAL}"`, note));
  const rows = [
    text(look.printable(drawing.name), 18, look.INK, true),
    text(look.subtitleOf(drawing), 10, look.MUTED),
    ...(keys.length > 0 ? [table([keys.join('')], 'border="0" cellpadding="2" align="left"')] : []),
  ];
  return `<${table([...rows.map((row) => `<td align="left">${row}</td>`), '<td height="10"></td>'], 'border="0" cellpadding="2"')}>`;
}
