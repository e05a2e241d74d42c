import { Gush, Job, Workflow } from 'gush';

type Same<A, B> = (<T>() => T extends A ? 1 : 2) extends <T>() => T extends B ? 1 : 2 ? true : false;
/** `typeOf(value).is<Type>()` compiles only if that is exactly its type. */
export declare function typeOf<Actual>(value: Actual): {
  is<Expected>(...mismatch: Same<Actual, Expected> extends true ? [] : [actual: Actual]): void;
};

export const gush = new Gush();

export class Fetch extends Job<{ url: string; depth?: number }> {
  async perform() {
    return { pages: ['a'], size: 1 };
  }
}

export class Square extends Job<{}, number> {
  perform() {
    return this.item ** 2;
  }
}

export class Quiet extends Job {
  perform() {
    this.output(1);
  }
}

export class Publish extends Workflow {
  configure(url: string, _draft = false) {
    return this.run(Fetch, { params: { url } }).pick('size');
  }
}
