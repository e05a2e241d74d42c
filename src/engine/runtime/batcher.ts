interface Waiting<Request, Answer> {
  request: Request;
  resolve: (answer: Answer) => void;
  reject: (error: unknown) => void;
}

/** A call goes as soon as it has the least, so the server works on it while the next is being made. */
const SIZE = { least: 25, most: 250 };
/**
 * With this many calls under way, requests gather for the next, unless those calls take longer than `PATIENCE`. More
 * small calls would only contend for the same rows; more full ones keep the server busy while replies are dealt with.
 */
const MOST_CALLS = { small: 2, full: 4 };
const PATIENCE = 20;

/** Turns the requests of one tick into few calls. A promise among the answers settles its request alone. */
export class Batcher<Request, Answer> {
  readonly #send: (requests: Request[]) => Promise<(Answer | Promise<Answer>)[]>;
  #waiting: Waiting<Request, Answer>[] = [];
  #calls = 0;
  #timer: NodeJS.Timeout | undefined;

  constructor(send: (requests: Request[]) => Promise<(Answer | Promise<Answer>)[]>) {
    this.#send = send;
  }

  ask(request: Request): Promise<Answer> {
    return new Promise((resolve, reject) => {
      const count = this.#waiting.push({ request, resolve, reject });
      if (count === SIZE.most) this.#flush();
      else if (count === SIZE.least) this.#flushUnlessBusy();
      else if (count === 1) process.nextTick(this.#flushUnlessBusy);
    });
  }

  readonly #flushUnlessBusy = (): void => {
    if (this.#waiting.length === 0) return;
    if (this.#calls < MOST_CALLS[this.#waiting.length < SIZE.least ? 'small' : 'full']) this.#flush();
    else this.#timer ??= setTimeout(this.#flush, PATIENCE);
  };

  readonly #flush = (): void => {
    const batch = this.#waiting;
    clearTimeout(this.#timer);
    this.#timer = undefined;
    this.#waiting = [];
    this.#calls++;
    const settle = (each: (waiting: Waiting<Request, Answer>, at: number) => void): void => {
      this.#calls--;
      this.#flushUnlessBusy();
      batch.forEach(each);
    };
    this.#send(batch.map(({ request }) => request)).then(
      (answers) => settle(({ resolve }, at) => resolve(answers[at] as Answer)),
      (error: unknown) => settle(({ reject }) => reject(error)),
    );
  };
}
