// oxlint-disable typescript/unbound-method -- task() takes a method as it is
import { Job, type Ref, Workflow } from 'gush';
import { Fetch, gush, Publish, Quiet, Square, typeOf } from './shop.ts';

interface Order {
  user: number;
  item: string;
  at?: Date;
}

class Charge extends Job<Order> {
  perform() {
    typeOf(this.params).is<{ user: number; item: string; at?: string }>();
    // @ts-expect-error
    return this.params.missing;
  }
}

export class Params extends Workflow {
  configure() {
    this.run(Fetch, { params: { url: '', depth: 1 } });
    this.run(Quiet, { params: { anything: 1 } });
    this.run(Charge, { params: { user: 1, item: '', at: new Date() } });
    // @ts-expect-error
    this.run(Fetch);
    // @ts-expect-error
    this.run(Fetch, { after: Quiet });
    // @ts-expect-error
    this.run(Fetch, { params: { url: 1 } });
    // @ts-expect-error
    this.run(Fetch, { params: { url: '', deep: 1 } });
    // @ts-expect-error
    this.run(Quiet, { retires: 1 });
    // @ts-expect-error
    this.run(Quiet, { wait: 5 });
    // @ts-expect-error
    this.run(Quiet, { args: [] });
    // @ts-expect-error
    this.run(Date);

    this.run(Publish, { args: ['', true] });
    // @ts-expect-error
    this.run(Publish);
    // @ts-expect-error
    this.run(Publish, { args: [1] });
  }
}

export class References extends Workflow {
  configure() {
    const book = this.run(Fetch, { params: { url: '' } });
    this.run(Fetch, { params: { url: book.pick('pages').pick(0), depth: book.pick('size') } });
    this.run(Publish, { args: [book.pick('pages').pick(0)] });
    const all: Ref[] = [book, book.pick('size')];
    const vague: Ref<unknown> = book;
    this.run(Quiet, { after: [...all, vague], before: book });
    this.run(Square, { after: ['a', 'b'].map((url) => this.run(Fetch, { params: { url } })) });
    this.run(Fetch, { params: { url: this.gate('untyped'), depth: this.run(Quiet).pick('any') } });
    // @ts-expect-error
    this.run(Fetch, { params: { url: book.pick('size') } });
    // @ts-expect-error
    this.run(Fetch, { params: { url: this.gate<number>('typed') } });
    // @ts-expect-error
    this.run(Publish, { args: [book] });
    // @ts-expect-error
    book.pick('page');

    this.map(Square, { over: this.map(Square, { over: [1, book.pick('size')] }) });
    this.map(Square, { over: this.run(Quiet) });
    this.map(Publish, { over: book.pick('pages') });
    // @ts-expect-error
    this.map(Square, { over: ['1'] });
    // @ts-expect-error
    this.map(Square, { over: book.pick('pages') });
    // @ts-expect-error
    this.map(Square, { over: book.pick('size') });
    // @ts-expect-error
    this.map(Fetch, { over: [1] });

    this.task(this.send, { args: ['', book.pick('size')] });
    // @ts-expect-error
    this.task(this.send, { args: ['', book] });
    // @ts-expect-error
    this.task(this.send);
  }

  send(_to: string, _copies: number) {
    return this.job.attempt;
  }
}

class Checkout extends Workflow<{ user: number }> {
  configure() {
    typeOf(this.globals.user).is<number>();
    this.run(Charge, { params: { item: '' } });
    // @ts-expect-error
    this.run(Charge, { params: { item: '', user: '' } });
    // @ts-expect-error
    this.run(Charge, { params: { user: 1 } });
  }
}

await gush.start(Checkout, { globals: { user: 1 } });
await gush.start(Params);
// @ts-expect-error
await gush.start(Checkout);
// @ts-expect-error
await gush.start(Checkout, { globals: { user: '' } });
// @ts-expect-error
await gush.create(Publish);
// @ts-expect-error
await gush.create(Publish, { args: [1] });
// @ts-expect-error
await gush.create(Publish, { args: ['', true, 3] });
// @ts-expect-error
await gush.create(Publish, { args: [''], ttl: 60 });
// @ts-expect-error
await gush.create(Fetch);

await gush.enqueue('Fetch', { params: { any: 1 } });
await gush.enqueueMany([{ job: Fetch, params: { url: '' } }, { job: 'Quiet' }]);
// @ts-expect-error
await gush.enqueue(Fetch);
// @ts-expect-error
await gush.enqueue(Fetch, { params: { url: 1 } });
// @ts-expect-error
await gush.enqueueMany(Fetch, [{ params: { url: '' } }, { params: {} }]);
// @ts-expect-error
gush.on('job.faild', () => {});
