/** All that faults and scenarios work with: a server, the processes on it, and an observer that no proxy troubles. */
import { EventEmitter } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Gush, type Settings } from 'gush';
import type { BackendName } from '../support/backends.ts';
import type { Report } from '../support/child.ts';
import { startPostgres } from '../support/postgres.ts';
import { startRedis } from '../support/redis.ts';
import { Fleet } from './fleet.ts';
import { Ledger } from './ledger.ts';
import type { Random } from './random.ts';

export interface Options {
  backend: BackendName;
  seed: number;
  /** At least this many of each. */
  faults: number;
  jobs: number;
  /** In milliseconds. */
  lockDuration: number;
  /** The names of the faults to inject; all by default. */
  only?: string[];
  /** Has workers store results that the store refused, to show that the checks notice. */
  hasBrokenFence?: boolean;
  /** Hears of progress, and of each violation when it is found. */
  onProgress?: (line: string) => void;
}

interface Server {
  url: string;
  stop(): Promise<void>;
  restart?(): Promise<void>;
}

export async function startServer(backend: BackendName): Promise<Server> {
  if (backend === 'redis') return startRedis();
  if (backend === 'postgres') return startPostgres({ max_connections: 300 });
  const folder = mkdtempSync(join(tmpdir(), 'gush-chaos-'));
  return { url: `sqlite:${join(folder, 'gush.db')}`, stop: async () => rmSync(folder, { recursive: true }) };
}

/** Whether the caller cannot know if its call took effect. */
export const isUnanswered = (error: any) => error.code === 'GONE' || error.transient === true;

/** Repeats a call until it is answered, as an application would. */
export async function persist<T>(call: () => Promise<T>): Promise<T> {
  for (const giveUpAt = performance.now() + 60_000; ; await sleep(50)) {
    try {
      return await call();
    } catch (error) {
      if (!isUnanswered(error) || performance.now() > giveUpAt) throw error;
    }
  }
}

export class World {
  readonly namespace = 'chaos';
  readonly options: Options;
  readonly server: Server;
  readonly gush: Gush;
  readonly fleet: Fleet;
  readonly ledger: Ledger;
  /** Every report of every process, by its `is`. */
  readonly reports = new EventEmitter<Record<string, [Report]>>().setMaxListeners(0);
  /** What the run prints at its end. */
  readonly figures: Record<string, number> = {};
  /** Flows and other work that must end before the final checks. */
  readonly pending = new Set<Promise<void>>();
  /** What every process is given. */
  readonly settings: Settings;
  /** The flows that were seen to end. */
  readonly ended = new Set<string>();
  /** Run at the end, however the run went. */
  readonly cleanups: (() => unknown)[] = [];

  constructor(options: Options, server: Server) {
    const { backend, lockDuration, hasBrokenFence = false } = options;
    const settings = { namespace: this.namespace, lockDuration: `${lockDuration}ms`, shutdownGrace: '2s', poolSize: 4 };
    this.options = options;
    this.server = server;
    this.settings = settings;
    this.gush = new Gush({ url: server.url, logger: 'silent', ...settings });
    this.ledger = new Ledger(lockDuration, options.onProgress);
    this.fleet = new Fleet({
      backend,
      url: server.url,
      settings,
      hasBrokenFence,
      onReport: (report) => {
        this.ledger.hear(report);
        this.reports.emit(report.is, report);
      },
      onCrash: (message) => this.ledger.fail(message),
    });
  }

  count(figure: string, amount = 1) {
    this.figures[figure] = (this.figures[figure] ?? 0) + amount;
  }

  /** Lets work go on in the background. If it throws, that is a violation. */
  track(label: string, work: Promise<unknown>) {
    const tracked: Promise<void> = work
      .catch((error) => this.ledger.fail(`${label}: ${error.stack}`))
      .then(() => void this.pending.delete(tracked));
    this.pending.add(tracked);
    return tracked;
  }

  /** Calls a method of process.js on one of the clients. */
  async ask(random: Random, method: string, ...args: unknown[]) {
    const { child } = await this.fleet.any(random, ({ role }) => role === 'client');
    return child.call(method, ...args);
  }
}
