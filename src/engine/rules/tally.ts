import type { Tally } from '../backend.js';
import { JOB_STATES, type JobState } from '../states.js';
import type { Node } from './model.js';

const KINDS = ['total', ...JOB_STATES] as const;
const ZEROS = KINDS.map(() => 0);

export const tallyKey = (kind: JobState | 'total', queue: string): string => `${kind}:${queue}`;

/** A key that is made anew must be looked up by its text before it can name a property. */
let known = { queue: '', keys: KINDS.map((kind) => tallyKey(kind, '')) };

function tallyKeys(queue: string): string[] {
  if (known.queue !== queue) known = { queue, keys: KINDS.map((kind) => tallyKey(kind, queue)) };
  return known.keys;
}

interface Row {
  queue: string;
  amounts: number[];
  next: Row | undefined;
}

/** What a write adds to its flow's tally. Keys are made once, at the end, since a write moves many jobs of few queues. */
export class TallyChange {
  #first: Row | undefined;

  add({ queue, class: stored }: Node, kind: JobState | 'total', amount: number): void {
    if (kind === 'pending' || stored === '') return;
    let row = this.#first;
    while (row && row.queue !== queue) row = row.next;
    row ??= this.#first = { queue, amounts: ZEROS.slice(), next: this.#first };
    row.amounts[KINDS.indexOf(kind)]! += amount;
  }

  sums(): Tally | undefined {
    let tally: Tally | undefined;
    for (let row = this.#first; row; row = row.next) {
      const keys = tallyKeys(row.queue);
      for (let at = 0; at < keys.length; at++) if (row.amounts[at] !== 0) (tally ??= {})[keys[at]!] = row.amounts[at]!;
    }
    return tally;
  }
}
