import { AbortJob, Gush, Job, type JobOptions, Workflow } from 'gush';

class Isolated<Params extends object = Record<string, unknown>> extends Job<Params> {
  static options: JobOptions = { isolate: true };
  perform(): unknown {
    return process.pid;
  }
}

export class Pid extends Isolated {}

export class Seed extends Job {
  perform() {
    return [2, 3];
  }
}

export class Everything extends Isolated<{ word: string }> {
  override async perform() {
    this.log('hello', this.params.word);
    this.progress(0.5);
    this.setProperties({ seen: true });
    const { stdout } = await this.exec(process.execPath, ['-p', '6 * 7']);
    return {
      seed: this.outputOf(Seed),
      db: this.use('db'),
      stdout,
      attempt: this.attempt,
      wrapped: this.params.wrapped,
    };
  }
}

export class Spin extends Isolated {
  override perform() {
    this.setProperties({ pid: process.pid });
    for (;;);
  }
}

export class Polite extends Isolated {
  override async perform() {
    await new Promise((resolve) => this.signal.addEventListener('abort', resolve));
    this.log(this.signal.reason.name);
  }
}

export class Crash extends Isolated {
  override perform() {
    return this.attempt === 1 ? process.exit(7) : 'survived';
  }
}

export class Refuse extends Isolated {
  override perform() {
    throw new AbortJob('no use');
  }
}

export class Grow extends Isolated {
  override perform() {
    return this.expand(Inner);
  }
}

export class Inner extends Workflow {
  configure() {
    this.run(Seed);
  }
}

export class Whole extends Workflow {
  configure() {
    this.run(Everything, { params: { word: 'there' }, after: this.run(Seed) });
  }
}

const gush = new Gush().resource('db', async () => 'connected');
gush.use((job, next) => {
  job.params.wrapped = true;
  return next();
});
export default gush;
