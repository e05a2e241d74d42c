import type { BackendOptions, Target, Verdict, Write } from '../backend.js';
import { type AnyClass, storedName } from '../definition/classes.js';
import { Registry } from '../definition/registry.js';
import type { Site } from '../definition/site.js';
import { DefinitionError } from '../errors.js';
import type { Draft } from '../rules/draft.js';
import { type FlowState, withMeta } from '../rules/model.js';
import { Codec, describeError } from '../values/serializer.js';
import { Committer, type Offer } from './committer.js';
import { Connection } from './connection.js';
import { Emitter } from './emitter.js';
import { createLogger, harmless, type Logger } from './logger.js';
import { Chain } from './middleware.js';
import { flowTag, Notices } from './notices.js';
import type { Resource } from './resources.js';
import type { Config } from './settings.js';
import { resolveTarget } from './target.js';
import { Turnstile } from './turnstile.js';
import { Watcher } from './watcher.js';

/** Tells a worker that has taken on a new flow what became of the flow's write, or nothing if that is not known. */
export type HeadStart = (verdict: Verdict | undefined) => void;

/** What the rest of the engine may ask of a worker in this process. */
export interface LocalWorker {
  readonly isUp: boolean;
  /** False for the worker of a `gush run`. */
  readonly takesAnyFlow: boolean;
  /** How many new flows it could take on now; infinite if they should not wait for it. */
  room(): number;
  /** Plans the start of a new flow's ready jobs in its draft, if it is idle. */
  takeOn(draft: Draft): Promise<HeadStart> | undefined;
  /** Takes a lease that is reserved for it. */
  reserve(offer: Offer): boolean;
  close(): Promise<void>;
}

/** All that the client and the workers of one `Gush` share. */
export class Runtime {
  config: Config;
  /** The folder of the Gushfile, or of the code that made the `Gush`. */
  home: string;
  /** Set by the CLI, whose workers know only the classes that the Gushfile exports. */
  isStrict = false;
  /** Unset by the test kit, whose stubs exist only in this process. */
  isolates = true;
  /** Set by the test kit, whose backend has no BullMQ queues. */
  stubsExternals = false;
  readonly turnstile = new Turnstile(() => Math.min(...Array.from(this.workers.values(), (worker) => worker.room())));
  readonly registry = new Registry();
  readonly middleware = new Chain();
  readonly resources = new Map<string, Resource>();
  readonly workers = new Map<string, LocalWorker>();
  /** By flow tag, the latest write from this process that is changing a head. */
  readonly changing = new Map<string, Write>();
  /** Writes that a later one followed before they were answered. */
  readonly #overtaken = new WeakSet<Write>();
  readonly connection = new Connection(() => this.locate());
  readonly notices = new Notices(this.connection);
  readonly committer = new Committer(this);
  readonly watcher = new Watcher(this);
  readonly emitter = new Emitter((error) => this.warn('An event listener threw', error));
  #target: Target | undefined;
  #logger: Logger | undefined;

  constructor(config: Config, home: string) {
    this.config = config;
    this.home = home;
  }

  get logger(): Logger {
    const { logger = 'warn' } = this.config;
    return (this.#logger ??= typeof logger === 'string' ? createLogger(logger) : harmless(logger));
  }

  /** How soon a lease is looked at again. With a presence of one lock duration, a loss is noticed within two. */
  get checkInterval(): number {
    return Math.round(this.config.lockDuration / 2);
  }

  readonly worker = (id: string): LocalWorker | undefined => this.workers.get(id);

  locate(): { target: Target; options: BackendOptions } {
    const { namespace, lockDuration, poolSize } = this.config;
    return {
      target: (this.#target ??= resolveTarget(this.config, this.home)),
      options: { namespace, lockDuration, poolSize },
    };
  }

  now(): number {
    return this.connection.clock.now();
  }

  warn(message: string, error: unknown, facts: object = {}): void {
    const { name, message: cause } = describeError(error);
    if (!this.connection.isClosed) this.logger.warn({ ...facts, error: `${name}: ${cause}` }, message);
  }

  codecFor(uid: string, name: string): Codec {
    return new Codec(this.config.serializer, this.config.maxPayload, { uid, name });
  }

  siteFor(place: Pick<Site, 'flowId' | 'prefix' | 'queue' | 'globals' | 'codec' | 'params'>): Site {
    const { maxJobs, maxPayload, instantiate } = this.config;
    const { flowId, prefix, queue, globals, codec, params } = place;
    return {
      flowId,
      prefix,
      queue,
      globals,
      codec,
      params,
      maxJobs,
      maxPayload,
      instantiate,
      mention: this.#mention,
      review: this.middleware.create,
    };
  }

  /** Completes a draft's write with what its listeners need. */
  seal(draft: Draft): Write {
    this.emitter.record(draft);
    const write = draft.seal();
    if (write.head && !write.create) write.notice = `flow ${flowTag(write.flow)}`;
    if (write.notice || this.emitter.wantsAny(draft.happenings)) write.report = true;
    return write;
  }

  commit(draft: Draft): Promise<Verdict> {
    return this.send(this.seal(draft));
  }

  send(write: Write): Promise<Verdict> {
    return write.notice ? this.#sendChange(write) : this.committer.commit(write);
  }

  async #sendChange(write: Write): Promise<Verdict> {
    const tag = flowTag(write.flow);
    const earlier = this.changing.get(tag);
    if (earlier && earlier !== write) this.#overtaken.add(earlier);
    this.changing.set(tag, write);
    try {
      return await this.committer.commit(write);
    } finally {
      if (this.changing.get(tag) === write) this.changing.delete(tag);
    }
  }

  /** Tells this process of an applied draft, and answers the flow as it now stands. */
  committed(draft: Draft, verdict: Verdict & { is: 'ok' }): FlowState {
    const tally = verdict.tally ?? (draft.write.create ? (draft.write.tally ?? {}) : undefined);
    const flow = tally ? withMeta(draft.flow, draft.flow.meta) : draft.flow;
    if (tally) flow.tally = tally;
    this.emitter.announce(draft, flow);
    if (this.#overtaken.has(draft.write)) void this.watcher.lookAt(flow.id);
    else if (draft.write.notice) this.watcher.show(flow.id, flow);
    return flow;
  }

  readonly #mention = (runnable: AnyClass): void => {
    if (this.isStrict && this.registry.get(storedName(runnable)) === undefined) {
      throw new DefinitionError(
        `${storedName(runnable)} is not exported by the Gushfile, so no worker could run it. Export it.`,
      );
    }
    this.registry.add(runnable);
  };
}
