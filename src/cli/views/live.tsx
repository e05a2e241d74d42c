/** The live view of a flow, drawn on standard error beneath whatever its jobs print. */
import { Box, render, Text, useStdout } from 'ink';
import type { ReactNode } from 'react';
import { isSettled } from '../../engine/states.js';
import type { ProgressView } from '../follow.js';
import { paint } from '../output.js';
import { clean, elapsed, plural, shortId } from '../text.js';
import { divert } from './divert.js';
import { type Decide, GatePrompt } from './gate-prompt.js';
import { foldedRows, jobRow, type Row } from './job-rows.js';
import { isOpenGate, type Snapshot } from './snapshot.js';
import { breakdown, fractionOf, markOf, progressBar, settledOf, tint } from './states.js';
import { table } from './table.js';

const SPINNER = '⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏';
/** The header, the prompt and some air. A view as tall as the terminal would make Ink clear its history. */
const OTHER_LINES = 10;
const PRINT_EVERY = 50;

/** A terminal may report no size, as a container's does at first. */
function screenSize(): { columns: number; rows: number } {
  return { columns: process.stderr.columns || 80, rows: process.stderr.rows || 24 };
}

/** As many as fit, in their order: first those at work or failed, then those to come, then those done. */
function fitting(rows: Row[], room: number): Row[] {
  const rank = ({ state }: Row): number => (state === 'pending' ? 1 : isSettled(state) && state !== 'failed' ? 2 : 0);
  const kept = new Set(rows.toSorted((a, b) => rank(a) - rank(b)).slice(0, room));
  return rows.filter((row) => kept.has(row));
}

function Progress({ snapshot, frame }: { snapshot: Snapshot; frame: number }): ReactNode {
  const { flow, jobs, isWhole } = snapshot;
  const { status, counts } = flow;
  const { columns, rows: height } = screenSize();
  const rows = isWhole ? foldedRows(snapshot) : jobs.map((job) => jobRow(job, 0, 36));
  const shown = fitting(rows, Math.max(1, height - OTHER_LINES));
  const mark = status === 'running' ? tint(status, SPINNER[frame % SPINNER.length]) : markOf(status);
  const percent = Math.floor((settledOf(counts) / (counts.total || 1)) * 100);
  const jobLines = table(
    shown.map(({ cells }) => cells),
    { right: [2], width: Infinity },
  );
  const lines = [
    `${mark} ${paint.bold(clean(flow.name))} ${tint(status)} ${paint.dim(`${elapsed(flow)}  ${shortId(flow.id, process.stderr)}`)}`,
    `${progressBar(counts, Math.max(10, Math.min(40, columns - 26)))} ${percent}%  ${paint.dim(fractionOf(counts))}`,
    breakdown(counts),
    ' ',
    ...jobLines,
    ...(shown.length < rows.length ? [paint.dim(`… and ${plural(rows.length - shown.length, 'more row')}`)] : []),
  ];
  return lines.map((line, at) => (
    <Text key={at} wrap="truncate-end">
      {line}
    </Text>
  ));
}

interface Props {
  snapshot: Snapshot | undefined;
  frame: number;
  decide: Decide | undefined;
  /** Gets Ink's way to print above the view. */
  onWriter(write: (text: string) => void): void;
}

function Live(props: Props): ReactNode {
  const { snapshot, frame, decide } = props;
  const stdout = useStdout();
  props.onWriter((text) => stdout.write(text));
  const gate = snapshot?.flow.status === 'running' ? snapshot.jobs.find(isOpenGate) : undefined;
  return (
    <Box flexDirection="column">
      {snapshot && <Progress snapshot={snapshot} frame={frame} />}
      {gate && decide && <GatePrompt key={gate.name} gate={gate.name} decide={decide} />}
    </Box>
  );
}

export function liveView(decide: Decide | undefined): ProgressView {
  const { stdout, stderr } = process;
  const draw = stderr.write.bind(stderr);
  const screen = new Proxy(stderr, {
    get: (stream, key): unknown => Reflect.get({ ...screenSize(), write: draw }, key) ?? Reflect.get(stream, key),
  });
  let printAbove: (text: string) => void = draw;
  let frame = 0;
  const element = (snapshot?: Snapshot): ReactNode => (
    <Live snapshot={snapshot} frame={frame++} decide={decide} onWriter={(write) => (printAbove = write)} />
  );
  const ink = render(element(), { stdout: screen, patchConsole: false, exitOnCtrlC: false });

  // Printing redraws the view, so the lines of a talkative job are gathered first.
  let gathered = '';
  const printGathered = (): void => {
    if (gathered !== '') printAbove(gathered);
    gathered = '';
  };
  const timer = setInterval(printGathered, PRINT_EVERY);
  const restorers = [stdout, stderr]
    .filter(({ isTTY }) => isTTY)
    .map((stream) => divert(stream, (lines) => (gathered += lines)));

  function close(): void {
    process.off('exit', close);
    clearInterval(timer);
    for (const restore of restorers) restore();
    printGathered();
    // An empty last frame wipes the view. Ink's clear() would leave it to wipe the lines above as well.
    ink.rerender(element());
    ink.unmount();
  }

  process.on('exit', close);
  return { pace: 120, show: (snapshot) => ink.rerender(element(snapshot)), close };
}
