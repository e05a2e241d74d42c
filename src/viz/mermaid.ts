import type { JobKind } from '../engine/data.js';
import type { Box, Drawing, Link } from './drawing.js';
import * as look from './look.js';
import { outcomeOf, type Timeline } from './timeline.js';

const BRACKETS: Partial<Record<JobKind, [string, string]>> = {
  map: ['[[', ']]'],
  workflow: ['[', ']'],
  gate: ['{{', '}}'],
  external: ['[/', '/]'],
  undo: ['>', ']'],
};

/** Mermaid finds Markdown, HTML, directives and even `direction TB` inside quotes, so little is left as it is. */
function escape(text: string): string {
  return text.replace(
    /[^\p{L}\p{N} ,./×·…-]|[ﬂ]|(?<=direction) |(?<=www)\./giu,
    (character) => `#${character.codePointAt(0)};`,
  );
}

const lines = (title: string, notes: string[]): string =>
  `"${[`<b>${escape(title)}</b>`, ...notes.map(escape)].join('<br>')}"`;

export function drawFlowchart(drawing: Drawing): string {
  const id = (end: Box | Link): string => ('id' in end ? `n${end.id}` : `join${drawing.links.indexOf(end)}`);
  const declare = (within: number | null, indent: string): string[] => [
    ...drawing.boxes
      .filter((box) => box.within === within)
      .flatMap((box) => {
        const [title, notes] = [look.titleOf(box), look.notesOf(box, drawing)];
        if (box.frame) {
          // Mermaid leaves room for one line above a subgraph.
          const heading = lines([title, ...notes].join(' · '), []);
          return [`${indent}subgraph ${id(box)}[${heading}]`, ...declare(box.id, `${indent}  `), `${indent}end`];
        }
        const [open, close] = (box.kind && BRACKETS[box.kind]) ?? (box.counts.total > 1 ? ['[[', ']]'] : ['(', ')']);
        return `${indent}${id(box)}${open}${lines(title, notes)}${close}`;
      }),
    ...drawing.links
      .filter(({ from, to }) => from.length > 1 && drawing.boxes[to[0]!]!.within === within)
      .map((link) => `${indent}${id(link)}((" "))`),
  ];
  const edges = look.linesOf(drawing);
  const critical = edges.flatMap((line, index) => (line.critical ? index : []));
  const summary = [
    look.subtitleOf(drawing),
    ...look.breakdown(drawing.counts).map(({ text }) => text),
    look.criticalNote(drawing) ?? [],
  ].flat();
  return [
    `flowchart ${look.directionOf(drawing)}`,
    `  summary[${lines(look.printable(drawing.name), summary)}]`,
    ...declare(null, '  '),
    ...edges.map(
      ({ from, to, conditional }) => `  ${id(from)} ${conditional ? '-.->' : 'id' in to ? '-->' : '---'} ${id(to)}`,
    ),
    '  style summary fill:none,stroke:none',
    ...drawing.boxes.map((box) => `  style ${id(box)} ${styleOf(box)}`),
    ...(critical.length > 0 ? [`  linkStyle ${critical.join()} stroke:${look.CRITICAL},stroke-width:3px`] : []),
    '',
  ].join('\n');
}

function styleOf(box: Box): string {
  const { fill } = look.COLOURS[look.stateOf(box)];
  const border = `stroke:${look.borderOf(box)}${box.critical && !box.frame ? ',stroke-width:3px' : ''}`;
  return `fill:${fill},color:${look.INK},${border}${box.optional ? ',stroke-dasharray:5 3' : ''}`;
}

export function drawMermaidGantt(drawing: Drawing, { rows, from, to }: Timeline): string {
  const time = (ms: number): string => new Date(ms).toISOString().slice(0, -1);
  const axis = to - from < 10_000 ? '%S.%L' : to - from < 86_400_000 ? '%H:%M:%S' : '%m-%d %H:%M';
  // A task's text opens with a word of ours, since a name such as `title` or `click` would be read as a keyword.
  const tasks = rows.flatMap((row) => {
    const { box, ready, start, end } = row;
    const task = (words: string, tags: string, a: number, b: number): string =>
      `  ${escape(`${words} · ${look.titleOf(box)}`)} :${box.critical ? 'crit, ' : ''}${tags}${time(a)}, ${time(b)}`;
    return [
      ...(start > ready ? [task(`queued · ${look.duration(start - ready)}`, 'done, ', ready, start)] : []),
      ...(box.startedAt !== null || start === ready ? [task(outcomeOf(row), '', start, end)] : []),
    ];
  });
  // Mermaid's own colour for the critical path is red, which would read as failure.
  const themeVariables = {
    critBkgColor: '#c4b5fd',
    critBorderColor: look.CRITICAL,
    taskBkgColor: look.COLOURS.running.fill,
    taskTextColor: look.INK,
  };
  const title = [look.printable(drawing.name), look.criticalNote(drawing) ?? []].flat().join(' · ');
  return [
    'gantt',
    `  %%{init: ${JSON.stringify({ themeVariables })}}%%`,
    `  title ${escape(title)}`,
    '  dateFormat YYYY-MM-DDTHH:mm:ss.SSS',
    `  axisFormat ${axis}`,
    '  todayMarker off',
    ...tasks,
    '',
  ].join('\n');
}
