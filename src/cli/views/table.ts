import stringWidth from 'string-width';
import wrapAnsi from 'wrap-ansi';
import { paint } from '../output.js';

const GAP = '  ';
const NARROWEST_WRAP = 16;

export interface Layout {
  header?: string[];
  /** The columns that hold numbers. */
  right?: number[];
  /** The last column wraps to keep within this. A terminal's own width by default; a pipe has none. */
  width?: number;
}

export function terminalWidth(stream: NodeJS.WriteStream = process.stdout): number {
  return (stream.isTTY && stream.columns) || Infinity;
}

/** Lines of aligned columns. A column with nothing in it is left out. */
export function table(body: string[][], { header, right = [], width = terminalWidth() }: Layout = {}): string[] {
  const count = body.reduce((most, row) => Math.max(most, row.length), 0);
  const rows = header ? [header.map((title) => paint.dim(title)), ...body] : body;
  const columns = Array.from({ length: count }, (_, at) => at).filter((at) => body.some((row) => row[at]));
  const widths = columns.map((at) => rows.reduce((most, row) => Math.max(most, stringWidth(row[at] ?? '')), 0));
  const indent = widths.slice(0, -1).reduce((sum, each) => sum + each + GAP.length, 0);
  return rows.flatMap((row) => {
    const cells = columns.map((at, column) => {
      const cell = row[at] ?? '';
      const padding = ' '.repeat(widths[column]! - stringWidth(cell));
      return right.includes(at) ? padding + cell : cell + padding;
    });
    const last = cells.pop()?.trimEnd() ?? '';
    const room = width - indent;
    const [first, ...rest] =
      room >= NARROWEST_WRAP && stringWidth(last) > room ? wrapAnsi(last, room, { hard: true }).split('\n') : [last];
    return [[...cells, first].join(GAP).trimEnd(), ...rest.map((line) => ' '.repeat(indent) + line)];
  });
}

/** Labelled values, leaving out those that are empty. */
export function facts(entries: Record<string, string | null | undefined | false>, width?: number): string[] {
  const rows = Object.entries(entries).flatMap(([label, value]) => (value ? [[paint.dim(label), value]] : []));
  return table(rows, { width });
}

/** Joins blocks of lines with an empty line between them. */
export function sections(...blocks: string[][]): string[] {
  return blocks.filter((block) => block.length > 0).flatMap((block, at) => (at === 0 ? block : ['', ...block]));
}
