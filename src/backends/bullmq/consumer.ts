import type { Consumer, Taken } from '../../engine/backend.js';
import { within } from '../../engine/timing.js';
import type { Doorbell } from './driver.js';
import type { Lane } from './lane.js';

const BLOCK_SECONDS = 2;
/** Keeps a caller's loop from spinning while the server is down. */
const PAUSE_AFTER_FAILURE = 250;
const CLOSING_STEP = 200;

export class BullConsumer implements Consumer {
  readonly #lane: () => Promise<Lane>;
  readonly #onClose: () => void;
  readonly #stalledTimer: NodeJS.Timeout;
  #doorbell?: Doorbell;
  /** The blocking call under way, which may outlast the `wait` that began it. */
  #blocked?: Promise<void>;
  #endWait?: (delay: number) => void;
  /** A wake-up came while nobody waited. */
  #missed = false;
  #closing?: Promise<void>;

  constructor(lane: () => Promise<Lane>, stalledEvery: number, onClose: () => void) {
    this.#lane = lane;
    this.#onClose = onClose;
    // A failed check is repeated at the next tick.
    const check = (): void => void this.#requeueStalled().catch(() => {});
    this.#stalledTimer = setInterval(check, stalledEvery).unref();
  }

  async take(): Promise<Taken | null> {
    if (this.#closing) return null;
    this.#missed = false;
    return (await this.#lane()).take();
  }

  wait(): Promise<void> {
    if (this.#closing || this.#missed) {
      this.#missed = false;
      return Promise.resolve();
    }
    return new Promise((resolve) => {
      const end = (): void => {
        this.#endWait = undefined;
        resolve();
      };
      let timer = setTimeout(end, (BLOCK_SECONDS + 1) * 1000);
      this.#endWait = (delay) => {
        clearTimeout(timer);
        if (delay > 0) timer = setTimeout(end, delay);
        else end();
      };
      this.#blocked ??= this.#block();
    });
  }

  async passOn(): Promise<void> {
    await (await this.#lane()).passOn();
  }

  close(): Promise<void> {
    return (this.#closing ??= this.#close());
  }

  async #block(): Promise<void> {
    let delay = 0;
    try {
      const lane = await this.#lane();
      if (!this.#closing) await (this.#doorbell ??= lane.doorbell()).wait(BLOCK_SECONDS);
    } catch {
      // The next `take` reports what is wrong.
      delay = PAUSE_AFTER_FAILURE;
    }
    this.#blocked = undefined;
    if (this.#endWait) this.#endWait(delay);
    else this.#missed = true;
  }

  async #requeueStalled(): Promise<void> {
    await (await this.#lane()).requeueStalled();
  }

  async #close(): Promise<void> {
    clearInterval(this.#stalledTimer);
    this.#endWait?.(0);
    if (this.#doorbell) {
      // This consumer may have swallowed a wake-up. It is handed on only once the server has let go of the blocked
      // call, which would otherwise swallow it again.
      await within(CLOSING_STEP, Promise.all([this.#doorbell.close(), this.#blocked]));
      await within(CLOSING_STEP, this.passOn());
    }
    this.#onClose();
  }
}
