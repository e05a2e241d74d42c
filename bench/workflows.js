import { Job, Workflow } from '../dist/index.js';
import { range, shape, traitsOf, work } from './shapes.js';

export class Sum extends Job {
  perform() {
    return work(
      this.params,
      this.payloads.map((payload) => payload.output),
      this.attempt === 1,
    );
  }
}

export class Shaped extends Workflow {
  configure(name) {
    const refs = [];
    for (const job of shape(name)) {
      const options = { after: job.parents.map((parent) => refs[parent]), queue: job.queue, params: traitsOf(job) };
      refs.push(this.run(Sum, job.isFlaky ? { ...options, retries: 1, backoff: '0s' } : options));
    }
  }
}

export class Numbers extends Job {
  perform() {
    return range(this.params.count);
  }
}

export class Double extends Job {
  perform() {
    return this.item * 2;
  }
}

export class Total extends Job {
  perform() {
    return this.outputsOf(Double).reduce((sum, value) => sum + value, 0);
  }
}

export class Mapped extends Workflow {
  configure(count) {
    this.run(Total, { after: this.map(Double, { over: this.run(Numbers, { params: { count } }) }) });
  }
}

export class Decline extends Job {
  perform() {
    return this.skip();
  }
}

export class Fail extends Job {
  perform() {
    throw new Error('failed on purpose');
  }
}

/** A first job whose outcome runs down a chain. */
export class Cascade extends Workflow {
  configure(first, length) {
    let last = this.run(first === 'skip' ? Decline : Fail);
    for (let at = 1; at < length; at++) last = this.run(Sum, { after: last });
  }
}
