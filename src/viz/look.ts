/** The words and colours that all formats share. Text from here is printable, but not yet escaped for any format. */
import type { Counts, JobKind } from '../engine/data.js';
import { JOB_STATES, type JobState } from '../engine/states.js';
import type { Box, Drawing, Link } from './drawing.js';

/** All three have the same widths, so a label fits its box wherever it is shown. */
export const FONT = 'Helvetica,Arial,Arimo,sans-serif';
export const INK = '#1e293b';
export const MUTED = '#556275';
export const LINE = '#94a3b8';
export const CRITICAL = '#6d28d9';

export interface Colours {
  fill: string;
  stroke: string;
}

export const COLOURS: Record<JobState | 'unsaved', Colours> = {
  unsaved: { fill: '#eef2ff', stroke: '#6b7cc9' },
  pending: { fill: '#ffffff', stroke: '#94a3b8' },
  enqueued: { fill: '#cffafe', stroke: '#0e9bb5' },
  running: { fill: '#dbeafe', stroke: '#2563eb' },
  waiting: { fill: '#fef3c7', stroke: '#d99a06' },
  succeeded: { fill: '#dcfce7', stroke: '#22a05a' },
  failed: { fill: '#fee2e2', stroke: '#dc2626' },
  skipped: { fill: '#f1f5f9', stroke: '#a8b3c4' },
  blocked: { fill: '#ffedd5', stroke: '#ea7a2c' },
  cancelled: { fill: '#e7e5e4', stroke: '#78716c' },
};

/** A box of mixed states takes the colour of the first of these that it has. */
const URGENCY: JobState[] = [
  'failed',
  'running',
  'enqueued',
  'waiting',
  'blocked',
  'cancelled',
  'pending',
  'succeeded',
  'skipped',
];

const KIND_WORDS: Partial<Record<JobKind, string>> = {
  map: 'map',
  workflow: 'sub-workflow',
  gate: 'gate',
  external: 'external',
  undo: 'undo',
};

export function stateOf({ counts }: Box): JobState | 'unsaved' {
  return URGENCY.find((state) => counts[state]) ?? 'unsaved';
}

/** Red matters more than the critical path, which the lines show too. */
export function borderOf(box: Box): string {
  const state = stateOf(box);
  return box.critical && !box.frame && state !== 'failed' ? CRITICAL : COLOURS[state].stroke;
}

/** One line that any format can hold. A long text loses its middle, since names tend to differ at their ends. */
export function printable(text: string, max = 64): string {
  const line = text.replace(/\s+/g, ' ').trim();
  const characters = Array.from(line.replace(/[\p{Cc}\p{Cs}\p{Bidi_C}\p{NChar}]/gu, '\ufffd'));
  if (characters.length > max) characters.splice(max / 2, characters.length - max + 1, '…');
  return characters.join('') || '""';
}

export function escapeXml(text: string): string {
  return text.replace(/[&<>"]/g, (character) => `&#${character.charCodeAt(0)};`);
}

export const number = (value: number): string => value.toLocaleString('en-US');
export const plural = (count: number, noun: string): string => `${number(count)} ${noun}${count === 1 ? '' : 's'}`;
const jobs = (count: number): string => plural(count, 'job');

const UNITS = [
  ['d', 86_400_000],
  ['h', 3_600_000],
  ['m', 60_000],
  ['s', 1000],
] as const;

export function duration(ms: number): string {
  if (ms < 1000) return `${Math.round(ms)}ms`;
  if (ms < 59_950) return `${Number((ms / 1000).toFixed(1))}s`;
  const whole = Math.round(ms / 1000) * 1000;
  const largest = UNITS.findIndex(([, size]) => whole >= size);
  const [[unit, size], [subunit, subsize]] = [UNITS[largest]!, UNITS[largest + 1]!];
  const rest = Math.floor((whole % size) / subsize);
  return `${Math.floor(whole / size)}${unit}${rest > 0 ? ` ${rest}${subunit}` : ''}`;
}

export function breakdown(counts: Counts): { state: JobState; text: string }[] {
  return JOB_STATES.filter((state) => counts[state]).map((state) => ({
    state,
    text: `${number(counts[state]!)} ${state}`,
  }));
}

export function titleOf(box: Box): string {
  const { total } = box.counts;
  if (total === 1) return printable(box.first);
  const name = box.ownName ?? box.class;
  return name === null ? jobs(total) : `${printable(name)} × ${number(total)}`;
}

const usesQueue = (box: Box): boolean => !box.frame && box.kind !== 'gate';

/** The lines under a box's title: what it is, then how it stands. */
export function notesOf(box: Box, drawing: Drawing): string[] {
  const several = box.counts.total > 1;
  const queues = new Set(drawing.boxes.filter(usesQueue).map((other) => other.queue));
  const traits = [
    box.kind && (KIND_WORDS[box.kind] ?? (box.frame && 'expanded')),
    box.when && box.when !== 'succeeded' && (box.when === 'always' ? 'always runs' : `when ${box.when}`),
    box.optional && 'optional',
    queues.size > 1 && usesQueue(box) && box.queue !== null && `queue ${printable(box.queue, 32)}`,
    box.steps > 1 && `${number(box.steps)} steps`,
    box.hidden > 0 && `${jobs(box.hidden)} inside`,
  ];
  const range = several && box.ownName === null && `${printable(box.first, 24)} … ${printable(box.last, 24)}`;
  const ran = box.startedAt && box.finishedAt && Math.max(0, Date.parse(box.finishedAt) - Date.parse(box.startedAt));
  const standing = breakdown(box.counts).map(({ state, text }) => (several ? text : state));
  if (!several && typeof ran === 'number') standing.push(duration(ran));
  return [[box.label && printable(box.label, 48)], [range], traits, standing.slice(0, 3), standing.slice(3)]
    .map((parts) => parts.filter(Boolean).join(' · '))
    .filter(Boolean);
}

export function subtitleOf({ flowId, counts, boxes, thinned }: Drawing): string {
  const parts = [
    flowId !== null && `flow ${printable(flowId)}`,
    jobs(counts.total) + (boxes.length < counts.total ? ', folded' : ''),
    thinned && 'implied links left out',
  ];
  return parts.filter(Boolean).join(' · ');
}

export function criticalNote({ critical }: Drawing): string | null {
  if (!critical) return null;
  return `critical path: ${jobs(critical.jobs)}, ${duration(critical.queued)} queued, ${duration(critical.running)} running`;
}

/** Long graphs run down the page, and others across it. */
export function directionOf({ boxes }: Drawing): 'LR' | 'TB' {
  const lengths = new Map<number | null, number>();
  for (const { within, rank } of boxes) lengths.set(within, Math.max(lengths.get(within) ?? 0, rank));
  return [...lengths.values()].reduce((sum, length) => sum + length, 0) > 8 ? 'TB' : 'LR';
}

/** One line of a picture. An end is a box, or the link whose lines meet at a point. */
export interface Line {
  from: Box | Link;
  to: Box | Link;
  critical: boolean;
  /** It leads to a job that does not simply run on its parents' success. */
  conditional: boolean;
}

export function linesOf({ boxes, links }: Drawing): Line[] {
  const isConditional = ({ when, kind }: Box): boolean => (when !== null && when !== 'succeeded') || kind === 'undo';
  return links.flatMap((link): Line[] => {
    const [sources, targets] = [link.from.map((id) => boxes[id]!), link.to.map((id) => boxes[id]!)];
    const from = sources.length > 1 ? link : sources[0]!;
    const critical = (box: Box): boolean => link.critical && box.critical;
    return [
      ...(from === link ? sources : []).map((box) => ({
        from: box,
        to: link,
        critical: critical(box),
        conditional: false,
      })),
      ...targets.map((box) => ({ from, to: box, critical: critical(box), conditional: isConditional(box) })),
    ];
  });
}

/** A little more than the width of bold text, without measuring it. */
export function widthOf(text: string, size: number): number {
  const ems = (character: string): number => {
    if (/[ ijlftI.,:/·-]/.test(character)) return 0.32;
    if (/[α-ωа-я]/.test(character)) return 0.7;
    if (/[^ -ſ]|[mwMW@%ÆŒæœ]/u.test(character)) return 1;
    return /[\p{Lu}&]/u.test(character) ? 0.78 : 0.6;
  };
  return size * Array.from(text).reduce((sum, character) => sum + ems(character), 0);
}
