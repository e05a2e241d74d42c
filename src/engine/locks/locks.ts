import { hostname } from 'node:os';
import type { Entry } from '../backend.js';
import { LockLostError, LockTimeoutError } from '../errors.js';
import { Batcher } from '../runtime/batcher.js';
import type { Runtime } from '../runtime/runtime.js';
import { Bell } from '../timing.js';
import { checkFunction, checkName, checkOptions } from '../values/check.js';
import { type Duration, parseDuration, parsePositiveDuration } from '../values/duration.js';
import { uniqueId } from '../values/ids.js';
import { iso } from '../values/time.js';
import { Keeper } from './keeper.js';

export interface LockOptions {
  /** How long the lock outlives a holder that dies; `lockDuration` by default. It is renewed while the holder lives. */
  ttl?: Duration | undefined;
  /** How long to wait for it; without end by default. `'0s'` tries once. */
  timeout?: Duration | undefined;
  /** Ends the waiting. */
  signal?: AbortSignal | undefined;
}

export interface HeldLock {
  name: string;
  /** Higher than that of every earlier holder. A resource that refuses lower tokens is safe from a stalled holder. */
  token: number;
  /** Aborts if the lock is lost. */
  signal: AbortSignal;
}

export interface LockInfo {
  name: string;
  token: number;
  host: string;
  pid: number;
  acquiredAt: string;
  expiresAt: string;
}

const LOCK = 'lock';
const FENCE = { kind: 'fence', key: 'locks' };
const POLL = { least: 20, spread: 80 };

export class Locks {
  readonly #runtime: Runtime;
  readonly #keeper: Keeper;
  /** The last caller in this process's line for each lock. Only the first of a line asks the store. */
  readonly #lines = new Map<string, Promise<void>>();
  readonly #tokens = new Batcher<void, number>((requests) => this.#issueTokens(requests.length));

  constructor(runtime: Runtime) {
    this.#runtime = runtime;
    this.#keeper = new Keeper(runtime);
  }

  close(): Promise<void> {
    return this.#keeper.close();
  }

  async info(name: string): Promise<LockInfo | null> {
    const entry = await this.#read(LOCK, checkName(name, "A lock's name"));
    if (!entry) return null;
    const { token, host, pid, at } = JSON.parse(entry.value) as LockInfo & { at: number };
    return { name, token, host, pid, acquiredAt: iso(at), expiresAt: iso(entry.expiresAt)! };
  }

  async with<T>(name: string, options: LockOptions, fn: (lock: HeldLock) => T): Promise<Awaited<T>> {
    const what = `the lock ${checkName(name, "A lock's name")}`;
    checkOptions(options, ['ttl', 'timeout', 'signal'], what);
    checkFunction(fn, `The function of ${what}`);
    const ttl =
      options.ttl === undefined
        ? this.#runtime.config.lockDuration
        : parsePositiveDuration(options.ttl, `ttl of ${what}`);
    const timeout = options.timeout === undefined ? Infinity : parseDuration(options.timeout, `timeout of ${what}`);
    const ahead = this.#lines.get(name);
    let leave!: () => void;
    const left = new Promise<void>((resolve) => (leave = resolve));
    const turn = ahead ? ahead.then(() => left) : left;
    this.#lines.set(name, turn);
    void turn.then(() => this.#lines.get(name) === turn && this.#lines.delete(name));
    try {
      await this.#keeper.start();
      return await this.#hold(name, await this.#acquire(name, ttl, timeout, ahead, options.signal), ttl, fn);
    } finally {
      leave();
    }
  }

  async #acquire(
    name: string,
    ttl: number,
    timeout: number,
    ahead: Promise<void> | undefined,
    signal?: AbortSignal,
  ): Promise<string> {
    const giveUpAt = performance.now() + timeout;
    const bell = new Bell();
    let isFirst = ahead === undefined;
    void ahead?.then(() => {
      isFirst = true;
      bell.ring();
    });
    signal?.addEventListener('abort', bell.ring);
    try {
      for (;;) {
        signal?.throwIfAborted();
        const value = isFirst ? await this.#tryAcquire(name, ttl) : undefined;
        if (value) return value;
        const timeLeft = giveUpAt - performance.now();
        if (timeLeft <= 0) throw await this.#timeoutError(name);
        const delay = Math.min(timeLeft, isFirst ? POLL.least + Math.random() * POLL.spread : Infinity);
        await bell.wait(delay === Infinity ? undefined : delay);
      }
    } finally {
      signal?.removeEventListener('abort', bell.ring);
    }
  }

  /** The token is drawn while the lock is held, and the hold confirmed after, so tokens rise in the order of holding. */
  async #tryAcquire(name: string, ttl: number): Promise<string | undefined> {
    const holder = { id: uniqueId(), host: hostname(), pid: process.pid, at: this.#runtime.now() };
    const tentative = JSON.stringify({ ...holder, token: 0 });
    if (!(await this.#put(name, tentative, null, ttl))) return undefined;
    const value = JSON.stringify({ ...holder, token: await this.#tokens.ask() });
    return (await this.#put(name, value, tentative, ttl)) ? value : undefined;
  }

  async #hold<T>(name: string, value: string, ttl: number, fn: (lock: HeldLock) => T): Promise<Awaited<T>> {
    const controller = new AbortController();
    const lose = (): void =>
      controller.abort(
        new LockLostError(
          `The lock ${name} ran out before its work ended, so another may have had it. Give it a longer ttl.`,
        ),
      );
    const stopKeeping = this.#keeper.keep({ kind: LOCK, key: name, value, expect: value, ttl });
    // No other process can take the lock of a private backend, so there it may simply be put back.
    const expect = this.#runtime.connection.isPrivate ? undefined : value;
    const bell = new Bell();
    let isDone = false;
    const renewing = (async () => {
      for (let heldUntil = performance.now() + ttl; !controller.signal.aborted;) {
        await bell.wait(ttl / 3);
        const sentAt = performance.now();
        const isHeld = await this.#put(name, value, expect, ttl).catch(() => undefined);
        if (isHeld) heldUntil = sentAt + ttl;
        else if (isHeld === false || sentAt > heldUntil) lose();
        if (isDone) return;
      }
    })();
    let result: Awaited<T>;
    try {
      result = await fn({ name, token: (JSON.parse(value) as LockInfo).token, signal: controller.signal });
    } finally {
      isDone = true;
      bell.ring();
      await renewing;
      stopKeeping();
      // If this fails the lock runs out by itself.
      await this.#put(name, null, value).catch(() => {});
    }
    controller.signal.throwIfAborted();
    return result;
  }

  async #issueTokens(count: number): Promise<number[]> {
    for (;;) {
      const expect = (await this.#read(FENCE.kind, FENCE.key))?.value ?? null;
      const last = Number.parseInt(expect ?? '0', 10);
      // The id keeps two callers from writing the same value, which would count as a repeat for the second.
      const change = { ...FENCE, value: `${last + count} ${uniqueId()}`, expect };
      if (await this.#runtime.connection.store((store) => store.putEntry(change))) {
        return Array.from({ length: count }, (_, at) => last + 1 + at);
      }
    }
  }

  async #timeoutError(name: string): Promise<LockTimeoutError> {
    const holder = await this.info(name);
    const by = holder ? ` by ${holder.host}:${holder.pid} since ${holder.acquiredAt}` : '';
    return new LockTimeoutError(`The lock ${name} is held${by}. Try later, or give a longer timeout.`);
  }

  async #read(kind: string, key: string): Promise<Entry | undefined> {
    return (await this.#runtime.connection.store((store) => store.readEntries(kind, [key])))[0];
  }

  #put(key: string, value: string | null, expect: string | null | undefined, ttl?: number): Promise<boolean> {
    return this.#runtime.connection.store((store) => store.putEntry({ kind: LOCK, key, value, expect, ttl }));
  }
}
