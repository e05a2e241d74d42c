import { AbortJob, Gush, Job, type JobOptions, Workflow } from 'gush';
import { z } from 'zod';
import { typeOf } from './shop.ts';

declare function download(url: string, signal: AbortSignal): Promise<string[]>;
declare const url: string;

export class FetchBook extends Job<{ url: string }> {
  static options: JobOptions = { retries: 3, timeout: '5m' };
  async perform() {
    return { pages: await download(this.params.url, this.signal) };
  }
}

export class IndexBook extends Job {
  perform() {
    return this.outputOf(FetchBook).pages.length;
  }
}

export class PublishBook extends Workflow {
  configure(url: string) {
    const book = this.run(FetchBook, { params: { url } });
    this.run(IndexBook, { after: book, queue: 'search', wait: '5s' });
  }
}

const gush = new Gush({ ttl: '7d' });
export default gush;

const flow = await gush.create(PublishBook, { args: [url], globals: { creatorId: 123 } });
await flow.start();
const done = await flow.wait({ timeout: '1m' });
console.log(done.status, done.output, await done.jobs(), (await done.job('IndexBook')).output);
const worker = await gush.worker({ concurrency: 50, queues: ['gush'] });
await worker.close();
await gush.close();

export const tuned = new Gush({
  url: process.env.URL,
  namespace: 'n',
  queue: 'q',
  concurrency: 5,
  ttl: -1,
  lockDuration: '15s',
  shutdownGrace: '25s',
  maxPayload: 1,
  maxJobs: 1,
  logger: console,
});
gush.register(FetchBook, await import('./shop.ts'));
await gush.start('PublishBook', { args: [url], params: { FetchBook: { url } }, ttl: 'never', id: 'x', unique: 'key' });
await gush.list({
  status: 'failed',
  name: 'PublishBook',
  since: new Date(),
  until: '1h',
  offset: 0,
  limit: 1,
  order: 'asc',
});
gush.on('job.failed', ({ error, job, flow: { percent } }) =>
  typeOf([error.message, job.name, percent.done] as const).is<readonly [string, string, number]>(),
);

export class Everything extends Job<{ id: number }> {
  static storedAs = 'Books::Everything';
  static params = z.object({ id: z.number() });
  static options = { timeout: '5m', backoff: { type: 'exponential', delay: '1s' } };
  workerOptions() {
    return { queue: 'q', wait: '5s', limit: { key: `user:${this.params.id}`, rate: { max: 1, per: '1s' } } };
  }
  label() {
    return `#${this.params.id}`;
  }
  shouldRun() {
    return this.payloads.some(({ id, state, error }) => id === this.name && state === 'failed' && error !== null);
  }
  shouldRetry(error: Error) {
    return error.name !== this.idempotencyKey;
  }
  async perform() {
    this.log('at', this.attempt, this.workflowId);
    this.progress(0.5);
    this.setProperties({ a: { b: 1 } });
    const { stdout } = await this.exec('ls', ['-l'], {
      cwd: '.',
      env: { A: 'b' },
      input: '',
      onStdout: (line) => line.length,
    });
    if (stdout === '') throw new AbortJob('empty');
    return stdout === '.' ? this.snooze('1m') : this.skip('done');
  }
}

export class Builder extends Workflow {
  static args = z.tuple([z.string()]);
  static queue = 'books';
  static failFast = true;
  static timeout = '1h';
  async configure(address: string) {
    const book = this.run(FetchBook, {
      params: { url: await Promise.resolve(address) },
      name: 'book',
      before: [IndexBook, 'ok'],
    });
    const block = this.sequential(() => this.concurrent(() => this.run(IndexBook)), { after: book });
    this.gate('ok', { after: block, timeout: '1d', onTimeout: 'approve', onReject: 'skip' });
    this.map(IndexBook, { over: FetchBook, concurrency: 2, tolerate: '1%', key: 'id', retries: 1 });
    this.run(IndexBook, {
      priority: -1,
      waitUntil: new Date(),
      backoff: { type: 'exponential', delay: '1s', max: '1m', jitter: 0.5 },
      startWithin: '1m',
      isolate: true,
      limit: [{ key: 'k', concurrency: 1 }],
      when: 'noneFailed',
      optional: true,
      compensate: { job: FetchBook, evenIfFailed: true },
    });
  }
}
