/** The classes of the stored-format fixtures. Their builder serves only the queue `gush`, so work for `later` stays. */
import { Job, Workflow } from 'gush';

const LATER = { queue: 'later' };

export class Note extends Job<{ text?: string }> {
  perform() {
    this.log('noted', this.params.text ?? this.name);
    this.progress(0.5);
    this.setProperties({ seen: true });
    return this.params.text ?? this.payloads.map(({ output }) => output);
  }
}

export class Square extends Job<{}, number> {
  perform() {
    return this.item ** 2;
  }
}

export class LateSquare extends Square {
  workerOptions() {
    return LATER;
  }
}

/** Fails its first attempts. */
export class Flaky extends Job<{ failures: number }> {
  perform() {
    if (this.attempt <= this.params.failures) throw new Error(`Attempt ${this.attempt} failed.`);
    return this.attempt;
  }
}

export class Undo extends Job {
  perform() {
    return `undid ${String(this.payloads[0]!.output)}`;
  }
}

export class LateUndo extends Undo {
  static options = LATER;
}

export class Inner extends Workflow {
  configure(text: string) {
    this.run(Note, { params: { text } });
  }
}

export class Report extends Workflow {
  configure(numbers: number[]) {
    const flaky = this.run(Flaky, { params: { failures: 1 }, retries: 1, backoff: '1ms' });
    const inner = this.run(Inner, { args: ['żółć 🚀 "\'\\\u0000'] });
    this.run(Note, { name: 'Alarm', after: flaky, when: 'failed' });
    return this.run(Note, { after: [flaky, inner, this.map(Square, { over: numbers })] });
  }
}

export class Broken extends Workflow {
  configure() {
    this.run(Note, { after: this.run(Flaky, { params: { failures: 2 }, retries: 1, backoff: '1ms' }) });
  }
}

export class Review extends Workflow {
  configure() {
    const draft = this.run(Note, { params: { text: 'draft' } });
    this.run(Note, { after: [draft, this.gate('Approval', { after: draft })] });
  }
}

/** A map with a line of its own, whose items also stand in line for a limit. */
export class Limited extends Workflow {
  configure() {
    const limit = { key: 'squares', concurrency: 1 };
    return this.map(LateSquare, { over: [1, 2, 3, 4], concurrency: 3, limit });
  }
}

/** Leaves a join that has counted one parent, and a retry that is not due yet. */
export class Halfway extends Workflow {
  configure() {
    const done = this.run(Note, { params: { text: 'early' } });
    const late = this.run(Note, { params: { text: 'late' }, ...LATER });
    const flaky = this.run(Flaky, { params: { failures: 1 }, retries: 1, backoff: '3s' });
    this.run(Note, { after: [done, late, flaky] });
  }
}

export class Saga extends Workflow {
  configure(isLate: boolean) {
    const booked = this.run(Note, { params: { text: 'booking' }, compensate: isLate ? LateUndo : Undo });
    this.run(Flaky, { params: { failures: 1 }, after: booked });
  }
}

export const SCHEDULE = ['yearly', Inner, { cron: '0 0 1 1 *', args: ['scheduled'] }] as const;
