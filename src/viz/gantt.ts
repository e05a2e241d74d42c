/** A timeline as SVG. */
import type { Drawing } from './drawing.js';
import * as look from './look.js';
import { outcomeOf, type Timeline } from './timeline.js';

const MARGIN = 28;
const TOP = 128;
const ROW = 26;
const BAR = 14;
const PLOT = 560;
const QUEUED = '#d5dce6';

const [SECOND, MINUTE, HOUR, DAY] = [1000, 60_000, 3_600_000, 86_400_000];
const TICKS = [
  ...[1, 10, 100].flatMap((unit) => [unit, 2 * unit, 5 * unit]),
  ...[SECOND, MINUTE].flatMap((unit) => [1, 2, 5, 10, 15, 30].map((count) => count * unit)),
  ...[1, 2, 3, 6, 12].map((count) => count * HOUR),
];
const MAX_TICKS = 8;

export function drawGantt(drawing: Drawing, { rows, from, to }: Timeline): string {
  const span = Math.max(1, to - from);
  const left = MARGIN + Math.max(...rows.map(({ box }) => look.widthOf(look.titleOf(box), 13))) + 16;
  const x = (time: number): number => left + ((time - from) / span) * PLOT;
  const bottom = TOP + rows.length * ROW;
  const [title, subtitle] = [look.printable(drawing.name), look.subtitleOf(drawing)];
  const keys = legend(drawing, rows);
  const notesEnd = left + PLOT + 16 + Math.max(...rows.map((row) => look.widthOf(outcomeOf(row), 11)));
  const width = Math.ceil(Math.max(notesEnd, keys.end, MARGIN + look.widthOf(title, 22)) + MARGIN);
  const height = bottom + MARGIN;

  const stripes = rows.map((_, index) =>
    index % 2 ? '' : rect(MARGIN - 8, TOP + index * ROW, width - 2 * MARGIN + 16, ROW, '#f6f8fb'),
  );
  const step = TICKS.find((tick) => span / tick <= MAX_TICKS) ?? Math.ceil(span / MAX_TICKS / DAY) * DAY;
  const axis = Array.from({ length: Math.floor(span / step) + 1 }, (_, tick) => {
    const at = x(from + tick * step);
    const words = tick === 0 ? '0' : look.duration(tick * step);
    return (
      rect(at, TOP - 4, 1, bottom - TOP + 4, '#e2e8f0') +
      text(at, TOP - 10, words, 11, look.MUTED, 'text-anchor="middle"')
    );
  });
  const bars = rows.flatMap((row, index) => {
    const { box, ready, start, end } = row;
    const y = TOP + index * ROW + (ROW - BAR) / 2;
    const colour = look.COLOURS[look.stateOf(box)].stroke;
    return [
      text(MARGIN, y + 11.5, look.titleOf(box), 13, box.critical ? look.CRITICAL : look.INK, box.critical ? BOLD : ''),
      start > ready ? rect(x(ready), y, x(start) - x(ready), BAR, QUEUED) : '',
      box.startedAt === null ? '' : rect(x(start), y, Math.max(2, x(end) - x(start)), BAR, colour),
      box.critical ? rect(x(ready), y + BAR + 1, Math.max(2, x(end) - x(ready)), 3, look.CRITICAL) : '',
      text(left + PLOT + 16, y + 11, outcomeOf(row), 11, look.MUTED),
    ];
  });
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}" viewBox="0 0 ${width} ${height}" font-family="${look.FONT}">`,
    rect(0, 0, width, height, 'white'),
    text(MARGIN, 44, title, 22, look.INK, BOLD),
    text(
      MARGIN,
      64,
      `${subtitle} · from ${new Date(from).toISOString().slice(0, 19).replace('T', ' ')} UTC`,
      12,
      look.MUTED,
    ),
    ...keys.parts,
    ...stripes,
    ...axis,
    ...bars,
    '</svg>\n',
  ]
    .filter(Boolean)
    .join('\n');
}

function legend(drawing: Drawing, rows: Timeline['rows']): { parts: string[]; end: number } {
  const states = [...new Set(rows.filter(({ box }) => box.startedAt !== null).map(({ box }) => look.stateOf(box)))];
  const note = look.criticalNote(drawing);
  const keys = [
    { words: 'queued', colour: QUEUED, height: 12 },
    ...states.map((state) => ({ words: state, colour: look.COLOURS[state].stroke, height: 12 })),
    ...(note ? [{ words: note, colour: look.CRITICAL, height: 3 }] : []),
  ];
  let end = MARGIN;
  const parts = keys.map(({ words, colour, height }) => {
    const at = end;
    end += 34 + look.widthOf(words, 12);
    return rect(at, 84 - height / 2, 16, height, colour) + text(at + 22, 88, words, 12, look.INK);
  });
  return { parts, end };
}

const BOLD = 'font-weight="bold"';
const round = (value: number): number => Number(value.toFixed(1));

function rect(x: number, y: number, width: number, height: number, fill: string): string {
  return `<rect x="${round(x)}" y="${y}" width="${round(width)}" height="${height}" fill="${fill}"/>`;
}

function text(x: number, y: number, content: string, size: number, fill: string, attributes = ''): string {
  return `<text x="${round(x)}" y="${y}" font-size="${size}" fill="${fill}" ${attributes}>${look.escapeXml(content)}</text>`;
}
