import { WaitTimeoutError } from '../errors.js';
import type { FlowState } from '../rules/model.js';
import { flowNotFound } from '../runtime/operate.js';
import type { Runtime } from '../runtime/runtime.js';
import { after } from '../timing.js';
import type { Observer } from '../runtime/watcher.js';
import { hasEnded } from '../states.js';
import { checkOptions } from '../values/check.js';
import { type Duration, parseDuration } from '../values/duration.js';

export interface WaitOptions {
  /** After this long, a `WaitTimeoutError`. The flow goes on. */
  timeout?: Duration | undefined;
  signal?: AbortSignal | undefined;
  /** Also resolve if the flow is stopped. */
  orStopped?: boolean;
}

/** Once its time is up, a wait takes one last look, for up to this long. */
const LAST_LOOK = 250;

export function waitFor(runtime: Runtime, known: FlowState, options: WaitOptions): Promise<FlowState> {
  checkOptions(options, ['timeout', 'signal', 'orStopped'], 'wait()');
  const { signal, orStopped } = options;
  const timeout = options.timeout === undefined ? undefined : parseDuration(options.timeout, 'The timeout');
  const { watcher } = runtime;
  const { id } = known;
  signal?.throwIfAborted();
  return new Promise((resolve, reject) => {
    let { status } = known;
    let cancelTimer: (() => void) | undefined;
    const leave = (): void => {
      watcher.remove(observer);
      cancelTimer?.();
      signal?.removeEventListener('abort', abort);
    };
    const fail = (error: unknown): void => {
      leave();
      reject(error);
    };
    const abort = (): void => fail(signal!.reason);
    const observer: Observer = {
      id,
      fail,
      see(flow) {
        if (flow?.meta.uid !== known.meta.uid) return fail(flowNotFound(id));
        ({ status } = flow);
        if (!hasEnded(status) && !(orStopped && status === 'stopped')) return;
        leave();
        resolve(flow);
      },
    };
    const giveUp = (): void =>
      fail(
        new WaitTimeoutError(
          `Flow ${id} is still ${status} after ${options.timeout}. "gush show ${id}" says what it waits for.`,
        ),
      );
    if (timeout !== undefined) {
      cancelTimer = after(timeout, () => {
        cancelTimer = after(LAST_LOOK, giveUp);
        void watcher.look(observer).then(giveUp);
      });
    }
    signal?.addEventListener('abort', abort);
    watcher.add(observer);
    if (watcher.isUpToDate(known)) observer.see(known);
    else void watcher.look(observer);
  });
}
