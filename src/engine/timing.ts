import { LONGEST_TIMER } from './values/duration.js';

/** Like `setTimeout`, for a delay of any length. Answers the function that cancels it. */
export function after(delay: number, callback: () => void): () => void {
  let timer: NodeJS.Timeout;
  const arm = (left: number): void => {
    timer = left > LONGEST_TIMER ? setTimeout(arm, LONGEST_TIMER, left - LONGEST_TIMER) : setTimeout(callback, left);
  };
  arm(Math.max(0, delay));
  return () => clearTimeout(timer);
}

/** Whether the promise settled in time. */
export function within(delay: number, promise: Promise<unknown>): Promise<boolean> {
  return new Promise((resolve) => {
    const cancel = after(delay, () => resolve(false));
    const done = (): void => {
      cancel();
      resolve(true);
    };
    promise.then(done, done);
  });
}

/** Lets a loop sleep until there is news. A ring that nobody waits for is kept for the next wait. */
export class Bell {
  #hasRung = false;
  #wake: (() => void) | undefined;

  readonly ring = (): void => {
    const wake = this.#wake;
    this.#wake = undefined;
    this.#hasRung = !wake;
    wake?.();
  };

  /** Resolves after the promise callbacks that are already due, so that news of one tick is dealt with together. */
  wait(timeout?: number): Promise<void> {
    return new Promise((resolve) => {
      const cancel = timeout === undefined || this.#hasRung ? undefined : after(timeout, this.ring);
      this.#wake = () => {
        cancel?.();
        process.nextTick(resolve);
      };
      if (this.#hasRung) this.ring();
    });
  }
}

/** The store's time, so that processes agree on deadlines whatever their own clocks say. */
export class Clock {
  #offset = 0;

  now(): number {
    return Date.now() + this.#offset;
  }

  /** Takes the time that a call to the store reported, given when the call was made and answered. */
  correct(storeTime: number, sentAt: number, receivedAt = Date.now()): void {
    // The store read its clock somewhere in between. Any offset that fits is kept, which stops it from jittering.
    const [least, most] = [storeTime - receivedAt, storeTime - sentAt];
    this.#offset = Math.min(Math.max(this.#offset, least), most);
  }
}
