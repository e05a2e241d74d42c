import { type Key, render, Text, useApp, useInput } from 'ink';
import { type ReactNode, useEffect, useState } from 'react';
import wrapAnsi from 'wrap-ansi';
import type { Gush } from '../../index.js';
import { messageOf } from '../failure.js';
import { paint } from '../output.js';
import { clean } from '../text.js';
import { table } from '../views/table.js';
import { type Content, contentOf, type Screen, totalsLine } from './screens.js';

const TABS = ['flows', 'queues', 'workers'] as const;
const FILTERS = [undefined, 'failed', 'running'] as const;
const [ENTER_SCREEN, LEAVE_SCREEN] = ['\u001b[?1049h\u001b[H', '\u001b[?1049l'];
/** The tabs, the totals, a gap, the message, the keys, and a last line that Ink needs free. */
const OTHER_LINES = 6;

interface Props {
  gush: Gush;
  interval: number;
}

/** A screen, with the row that the cursor is on or the line that it has scrolled to. */
interface Place {
  screen: Screen;
  key?: string;
  scroll?: number;
}

interface Reading {
  screen: Screen;
  totals?: string;
  content?: Content;
  problem?: string;
}

/** Reads the screen now, at each interval, and whenever `deeds` changes. */
function useReading({ gush, interval }: Props, screen: Screen, deeds: number): Partial<Reading> {
  const [reading, setReading] = useState<Reading>();
  useEffect(() => {
    let timer: NodeJS.Timeout | undefined;
    let isCurrent = true;
    async function read(): Promise<void> {
      const next = await Promise.all([gush.stats(), contentOf(gush, screen)]).then(
        ([stats, content]) => ({ totals: totalsLine(stats), content }),
        (error: unknown) => ({ problem: clean(messageOf(error)) }),
      );
      if (!isCurrent) return;
      setReading({ screen, ...next });
      timer = setTimeout(() => void read(), interval);
    }
    void read();
    return () => {
      isCurrent = false;
      clearTimeout(timer);
    };
  }, [screen, deeds]);
  return reading?.screen === screen ? reading : { totals: reading?.totals };
}

function stepOf(input: string, key: Key, page: number): number {
  if (key.pageDown || key.pageUp) return key.pageDown ? page : -page;
  return Number(key.downArrow || input === 'j') - Number(key.upArrow || input === 'k');
}

const clamp = (value: number, most: number): number => Math.max(0, Math.min(value, most));

function rowLines({ rows, header, right }: Content, cursor: number, room: number): string[] {
  if (rows.length === 0) return [];
  const lines = table(
    rows.map(({ cells }) => cells),
    { header, right, width: Infinity },
  );
  const titles = header ? [`  ${lines.shift()}`] : [];
  const page = Math.max(1, room - titles.length);
  const first = cursor - (cursor % page);
  const marked = lines.map((line, at) => (at === cursor ? `${paint.cyan('❯')} ${paint.bold(line)}` : `  ${line}`));
  return [...titles, ...marked.slice(first, first + page)];
}

function Top(props: Props): ReactNode {
  const app = useApp();
  const [trail, setTrail] = useState<Place[]>([{ screen: { is: 'flows' } }]);
  const [{ message, deeds }, setOutcome] = useState({ message: '', deeds: 0 });
  const [root, place] = [trail[0]!.screen, trail.at(-1)!];
  const { screen, scroll = 0 } = place;
  const { totals = '', content, problem } = useReading(props, screen, deeds);
  const room = Math.max(3, process.stdout.rows - OTHER_LINES);
  const rows = content?.rows ?? [];
  const text = (content?.lines ?? []).flatMap((line) =>
    rows.length > 0 ? line : wrapAnsi(line, process.stdout.columns, { hard: true, trim: false }).split('\n'),
  );
  const cursor = Math.max(
    0,
    rows.findIndex(({ key }) => key === place.key),
  );
  const row = rows[cursor];
  const deed = row?.deed ?? content?.deed;
  const tell = (news: string): void => setOutcome((last) => ({ message: news, deeds: last.deeds + 1 }));

  useInput((input, key) => {
    const stay = (changes: Partial<Place>): Place[] => trail.with(-1, { ...place, ...changes });
    const step = stepOf(input, key, room);
    const tab = key.tab
      ? TABS[(TABS.findIndex((name) => name === root.is) + 1) % TABS.length]
      : TABS[Number(input) - 1];
    if (message) setOutcome({ message: '', deeds });
    if (input === 'q') app.exit();
    else if (tab) setTrail([{ screen: { is: tab } }]);
    else if (step !== 0 && row) setTrail(stay({ key: rows[clamp(cursor + step, rows.length - 1)]!.key }));
    else if (step !== 0) setTrail(stay({ scroll: clamp(scroll + step, text.length - room) }));
    else if ((key.return || key.rightArrow) && row?.opens) setTrail([...stay({ key: row.key }), { screen: row.opens }]);
    else if ((key.escape || key.leftArrow) && trail.length > 1) setTrail(trail.slice(0, -1));
    else if (input === 'f' && screen.is === 'flows') {
      const status = FILTERS[(FILTERS.findIndex((one) => one === screen.status) + 1) % FILTERS.length];
      setTrail([{ screen: { is: 'flows', status } }]);
    } else if (input === deed?.key && !key.ctrl) {
      deed.run().then(tell, (error: unknown) => tell(paint.red(clean(messageOf(error)))));
    }
  });

  const tabs = TABS.map((name, at) => (name === root.is ? paint.inverse : paint.dim)(` ${at + 1} ${name} `));
  const above = rows.length > 0 ? text.slice(0, Math.max(1, room - 5)) : text.slice(scroll, scroll + room);
  const body = problem
    ? [paint.red(problem)]
    : [...above, ...(content ? rowLines(content, cursor, room - above.length) : [])];
  const keys = [
    rows.length > 0 ? '↑↓ move' : '↑↓ scroll',
    row?.opens && 'enter open',
    trail.length > 1 && 'esc back',
    deed && `${deed.key} ${deed.label}`,
    screen.is === 'flows' && `f filter: ${screen.status ?? 'all'}`,
    'tab next view',
    'q quit',
  ];
  const lines = [
    `${paint.bold('gush top')}  ${tabs.join(' ')}`,
    totals,
    '',
    ...Array.from({ length: room }, (_, at) => body[at] ?? ''),
    message,
    paint.dim(keys.filter(Boolean).join('  ')),
  ];
  return lines.map((line, at) => (
    <Text key={at} wrap="truncate-end">
      {line || ' '}
    </Text>
  ));
}

/** Takes over the terminal until the user quits. */
export async function runTop(props: Props, stop: AbortSignal): Promise<void> {
  const leave = (): boolean => process.stdout.write(LEAVE_SCREEN);
  // A terminal that has not been given a size reports 0, at which Ink draws nothing.
  process.stdout.columns ||= 80;
  process.stdout.rows ||= 24;
  process.stdout.write(ENTER_SCREEN);
  const ink = render(<Top {...props} />, { patchConsole: false });
  const redraw = (): void => ink.rerender(<Top {...props} />);
  process.stdout.on('resize', redraw);
  stop.addEventListener('abort', () => ink.unmount());
  await ink.waitUntilExit().finally(leave);
  process.stdout.off('resize', redraw);
}
