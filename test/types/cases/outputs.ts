// oxlint-disable typescript/unbound-method -- task() takes a method as it is
import { Job, type OutputOf, type Ref, Workflow } from 'gush';
import { Fetch, gush, Publish, Quiet, Square, typeOf } from './shop.ts';

declare module 'gush' {
  interface Resources {
    db: { query(sql: string): number };
  }
}

type Book = { pages: string[]; size: number };
declare const maybe: boolean;
declare function outputOf<C>(runnable: C): OutputOf<C>;

class Stamp extends Job {
  perform() {
    return { at: new Date(), note: maybe ? 'x' : undefined, pair: [1, new Date()] as const };
  }
}
typeOf(outputOf(Stamp)).is<{ at: string; note?: string; pair: [1, string] }>();

class Varied extends Job {
  async perform() {
    if (maybe) return this.skip();
    if (maybe) return this.snooze('1m');
    if (maybe) return this.expand(Publish, { args: [''] });
    return String(maybe);
  }
}
typeOf(outputOf(Varied)).is<string | number>();

class SetsOrSkips extends Job {
  perform() {
    if (maybe) return this.skip();
    this.output(1);
  }
}
typeOf(outputOf(SetsOrSkips)).is<unknown>();

class Sometimes extends Job {
  perform(): number | void {}
}
typeOf(outputOf(Sometimes)).is<number | null>();

type Tree = { name: string; children: Tree[] };
type Loose = string | number | Loose[] | { [key: string]: Loose };
class Walk extends Job<{ tree: Tree; loose: Loose; raw: any; byName: Record<string, Date> }> {
  perform() {
    typeOf(this.params.byName.any).is<string>();
    typeOf(this.params.raw).is<any>();
    const loose: Loose = this.params.loose;
    const tree: Tree = this.params.tree.children[0];
    return { tree, loose };
  }
}

export class Reader extends Job {
  perform() {
    typeOf(this.outputOf(Fetch)).is<Book>();
    typeOf(this.outputOf(Publish)).is<number>();
    typeOf(this.outputOf(Quiet)).is<unknown>();
    typeOf(this.outputOf('Fetch')).is<unknown>();
    typeOf(this.outputOf<Book>('Fetch')).is<Book>();
    typeOf(this.outputOf(Walk).tree.children[0].name).is<string>();
    typeOf(this.tryOutputOf(Fetch)).is<Book | undefined>();
    typeOf(this.outputsOf(Square)).is<number[]>();
    typeOf(this.resultsOf(Square)[0].output).is<number | null>();
    typeOf(this.use('db').query('')).is<number>();
    typeOf(this.use('other')).is<unknown>();
    // @ts-expect-error
    this.expand(Publish);
    // @ts-expect-error
    this.expand(Publish, { args: [1] });
    // @ts-expect-error
    this.name = 'mine';
  }
}

class Builder extends Workflow {
  async configure() {
    const book = this.run(Fetch, { params: { url: '' } });
    typeOf(book).is<Ref<Book>>();
    typeOf(book.pick('pages')).is<Ref<string[]>>();
    typeOf(this.run(Publish, { args: [''] })).is<Ref<number>>();
    typeOf(this.task(this.now)).is<Ref<string>>();
    const walked = this.run(Walk, { params: { tree: { name: '', children: [] }, loose: [1], raw: book, byName: {} } });
    this.run(Walk, { params: { tree: walked.pick('tree'), loose: walked.pick('loose'), raw: 1, byName: {} } });
    return this.map(Square, { over: [1] });
  }

  async now() {
    return new Date();
  }
}

const flow = await gush.start(Builder);
typeOf(await flow.result()).is<number[]>();
typeOf((await flow.wait()).output).is<number[] | null>();
typeOf(await (await gush.run(flow)).result()).is<number[]>();
typeOf(await (await gush.start('Builder')).result()).is<unknown>();
typeOf(await (await gush.find<Book>('id')).result()).is<Book>();
typeOf(await (await gush.enqueue(Fetch, { params: { url: '' } })).result()).is<Book>();
typeOf(await (await gush.enqueueMany(Square, [{}]))[0].result()).is<number>();

gush.resource('count', async ({ use }) => (await use('db')).query(''), {
  dispose: (count) => typeOf(count).is<number>(),
});

/** A base class that is generic in its params can still read them. */
export abstract class Tenanted<Params extends { tenant: string }> extends Job<Params> {
  get tenant(): string {
    return this.params.tenant;
  }
}

/** A job may expand into the workflow that it is part of. */
class Page extends Job<{ page: number }> {
  perform() {
    return maybe ? this.expand(Crawl, { args: [this.params.page + 1] }) : this.params.page;
  }
}
class Crawl extends Workflow {
  configure(page: number) {
    this.run(Page, { params: { page } });
  }
}
