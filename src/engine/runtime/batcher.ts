interface Waiting<Request, Answer> {
  request: Request;
  resolve: (answer: Answer) => void;
  reject: (error: unknown) => void;
}

/** Keeps one call short, and lets the server work on one batch while the next is being made. */
const LARGEST_BATCH = 25;

/** Turns the requests of one tick into few calls. A promise among the answers settles its request alone. */
export class Batcher<Request, Answer> {
  readonly #send: (requests: Request[]) => Promise<(Answer | Promise<Answer>)[]>;
  #waiting: Waiting<Request, Answer>[] = [];

  constructor(send: (requests: Request[]) => Promise<(Answer | Promise<Answer>)[]>) {
    this.#send = send;
  }

  ask(request: Request): Promise<Answer> {
    return new Promise((resolve, reject) => {
      const count = this.#waiting.push({ request, resolve, reject });
      if (count === LARGEST_BATCH) this.#flush();
      else if (count === 1) process.nextTick(this.#flush);
    });
  }

  readonly #flush = (): void => {
    const batch = this.#waiting;
    if (batch.length === 0) return;
    this.#waiting = [];
    this.#send(batch.map(({ request }) => request)).then(
      (answers) => batch.forEach(({ resolve }, at) => resolve(answers[at] as Answer)),
      (error: unknown) => batch.forEach(({ reject }) => reject(error)),
    );
  };
}
