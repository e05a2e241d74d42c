/** How rows are packed into strings. No stored string holds U+0000, so that parts their columns. */
import type { FlowHead, FlowRow, JobRow, LeaseRow, NewLease, Tally } from '../../engine/backend.js';
import { BackendError } from '../../engine/errors.js';
import type { FlowStatus, JobState } from '../../engine/states.js';

/** Tells null from the empty string. */
export function packNullable(value: string | null): string {
  return value === null ? '' : `=${value}`;
}

/** Redis would refuse anything else in the middle of a script, which has no rollback. */
export function packNumber(value: number): string {
  if (Number.isFinite(value)) return `${Math.ceil(value)}`;
  throw new BackendError(`Cannot store ${value} as a time or a count.`, { transient: false });
}

export function packTime(time: number | null): string {
  return time === null ? '' : packNumber(time);
}

/** A head's `h` field, which every write reads. */
export function packGuards({ epoch, status, uniqueKey, expiresAt, startedAt, finishedAt }: FlowHead): string {
  const times = `${packTime(expiresAt)}\0${packTime(startedAt)}\0${packTime(finishedAt)}`;
  return `${epoch}\0${status}\0${packNullable(uniqueKey)}\0${times}`;
}

/** Its `b` field, which may be large. */
export function packContents({ meta, output, error }: FlowHead): string {
  return `${meta}\0${packNullable(output)}\0${packNullable(error)}`;
}

export function packJob(job: JobRow): string {
  return `${job.class}\0${job.queue}\0${job.name}\0${job.spec}\0${job.input}`;
}

export function packLease(lease: NewLease): string {
  const offer = `${packNullable(lease.delivery)}\0${packNullable(lease.holder)}\0${packNullable(lease.queue)}`;
  return `${packNullable(lease.token)}\x000\0\0${offer}\0${lease.priority}\0${lease.body}`;
}

export function unpackNumbers(text: string): number[] {
  return text === '' ? [] : text.split(',').map(Number);
}

/** Orders strings as Redis and SQL do, which differs from `<` beyond U+FFFF. */
export function compareBytes(a: string, b: string): number {
  return Buffer.compare(Buffer.from(a), Buffer.from(b));
}

/** Reads a script's reply part by part. */
export class Reply {
  readonly #parts: string[];
  #next = 0;

  constructor(text: string) {
    this.#parts = text.split('\0');
  }

  get ended(): boolean {
    return this.#next >= this.#parts.length;
  }

  /** Calls `read` until the reply is used up. */
  rest<T>(read: (reply: Reply) => T): T[] {
    const items: T[] = [];
    while (!this.ended) items.push(read(this));
    return items;
  }

  text(): string {
    return this.#parts[this.#next++] ?? '';
  }

  nullable(): string | null {
    const text = this.text();
    return text === '' ? null : text.slice(1);
  }

  time(): number | null {
    const text = this.text();
    return text === '' ? null : Number(text);
  }

  flow(): FlowRow | null {
    if (this.text() === '') return null;
    return {
      id: this.text(),
      epoch: this.text(),
      status: this.text() as FlowStatus,
      uniqueKey: this.nullable(),
      expiresAt: this.time(),
      startedAt: this.time(),
      finishedAt: this.time(),
      meta: this.text(),
      output: this.nullable(),
      error: this.nullable(),
      // The number of jobs and their highest index are the scripts' own.
      position: Number(this.#skip(2).text()),
      name: this.text(),
      // Short or long; the other is empty.
      input: this.text() + this.text(),
      tally: JSON.parse(this.text()) as Tally,
    };
  }

  job(withOutput = false): JobRow | null {
    const index = this.text();
    if (index === '') return null;
    const job: JobRow = {
      index: Number(index),
      class: this.text(),
      queue: this.text(),
      name: this.text(),
      spec: this.text(),
      input: this.text(),
      state: this.text() as JobState,
      record: this.text(),
    };
    if (withOutput) job.output = this.nullable();
    return job;
  }

  lease(): LeaseRow {
    return {
      id: this.text(),
      flow: this.text(),
      checkAt: this.time(),
      token: this.nullable(),
      seq: Number(this.text()),
      counted: unpackNumbers(this.text()),
      delivery: this.nullable(),
      holder: this.nullable(),
      queue: this.nullable(),
      priority: Number(this.text()),
      body: this.text(),
    };
  }

  #skip(count: number): this {
    this.#next += count;
    return this;
  }
}
