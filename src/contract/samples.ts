import type { Claim, FlowHead, JobRow, NewLease, Write } from '../engine/backend.js';

/** A position of the size that real ones have: 16 digits. */
export const POSITION = 1_800_000_000_000_001;
export const FAR_FUTURE = 9_000_000_000_000;

/** Strings that a store would damage if it parsed, trimmed, normalised or interpolated them. */
export const AWKWARD = [
  '',
  ' ',
  '[]',
  '{}',
  'null',
  '007',
  '9007199254740991',
  '{"b":1.0, "a":"\\u0000","b":"\\ud800"}',
  'it\'s "quoted" \\ $1 ? %s {flow} {a,b}\r\n\t\u0001\u001f',
  'é e\u0301 漢字 😀 \u2028 \ufeff \uffff',
];

export function headOf(changes: Partial<FlowHead> = {}): FlowHead {
  return {
    epoch: 'e1',
    status: 'running',
    startedAt: null,
    finishedAt: null,
    expiresAt: null,
    uniqueKey: null,
    meta: 'meta',
    output: null,
    error: null,
    ...changes,
  };
}

export function jobOf(index: number, changes: Partial<JobRow> = {}): JobRow {
  return {
    index,
    name: `job-${index}`,
    class: 'Task',
    queue: 'q',
    spec: `spec-${index}`,
    input: `input-${index}`,
    state: 'pending',
    record: '',
    ...changes,
  };
}

export function range(length: number): number[] {
  return Array.from({ length }, (_, index) => index);
}

export function jobsOf(length: number): JobRow[] {
  return range(length).map((index) => jobOf(index));
}

export function leaseOf(id: string, changes: Partial<NewLease> = {}): NewLease {
  return {
    id,
    queue: 'q',
    priority: 0,
    body: `body-${id}`,
    delivery: null,
    holder: null,
    token: null,
    checkAt: null,
    ...changes,
  };
}

/** A lease that `under` can write with. */
export function heldLease(id = 'held'): NewLease {
  return leaseOf(id, { holder: 'worker', token: 'token' });
}

export function under(seq: number, body: string | null = `body-${seq}`, id = 'held'): NonNullable<Write['lease']> {
  return { id, token: 'token', seq, body };
}

export function claimOf(id: string, delivery: string | null, token = 'token'): Claim {
  return { id, delivery, holder: 'worker', token, checkAt: FAR_FUTURE };
}

/** Creates a flow whose epoch is `e1`. */
export function creation(flow: string, parts: Partial<Write> = {}): Write {
  return { flow, epoch: null, create: { name: 'Flow', position: POSITION, input: 'input' }, head: headOf(), ...parts };
}

export function creationAt(flow: string, place: number, parts: Partial<Write> = {}, name = 'Flow'): Write {
  return creation(flow, { create: { name, position: POSITION + place, input: 'input' }, ...parts });
}

/** Changes a flow whose epoch is `e1`. */
export function change(flow: string, parts: Partial<Write>): Write {
  return { flow, epoch: 'e1', ...parts };
}

/** A write of nothing but leases and tickets. */
export function unguarded(flow: string, parts: Partial<Write>): Write {
  return { flow, epoch: null, ...parts };
}
