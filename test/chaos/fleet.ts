/** The processes of a run. Whenever one ends, a spare that has already loaded its code takes its place. */
import { setTimeout as sleep } from 'node:timers/promises';
import { Child, type Report } from '../support/child.ts';
import { type Proxy, startProxy } from '../support/proxy.ts';
import { QUEUES } from './plans.ts';
import type { Random } from './random.ts';

export type Role = 'worker' | 'client';

export interface Variant {
  isOld?: boolean;
  skew?: number;
}

export interface Member {
  readonly role: Role;
  readonly child: Child;
  /** Its own line to the server; none on SQLite. */
  readonly proxy: Proxy | undefined;
  /** The one seat whose worker always has every class, and names every queue. */
  readonly isAnchor: boolean;
  /** A fault is at work on it. */
  isVictim: boolean;
  /** What takes its place. */
  successor?: Variant;
}

interface Setup {
  backend: string;
  url: string;
  settings: object;
  hasBrokenFence: boolean;
  onReport(report: Report): void;
  onCrash(message: string): void;
}

const SEATS: Role[] = ['worker', 'worker', 'worker', 'worker', 'client', 'client'];
const SPARES = 2;

export class Fleet {
  /** Those that are up. */
  readonly members = new Set<Member>();
  readonly #setup: Setup;
  readonly #children = new Set<Child>();
  readonly #spares: Child[] = [];
  #seats: Promise<void>[] = [];
  #isClosing = false;

  constructor(setup: Setup) {
    this.#setup = setup;
  }

  async start() {
    this.#seats = SEATS.map((role, seat) => this.#keepFilled(role, seat === 0));
    await this.whenFull();
    while (this.#spares.length < SPARES) this.#spares.push(this.#spawn());
  }

  async whenFull(but = 0) {
    await this.#until(() => this.members.size >= SEATS.length - but);
  }

  any(random: Random, test: (member: Member) => boolean) {
    return this.#until(() => {
      const fitting = [...this.members].filter(test);
      return fitting.length > 0 && random.pick(fitting);
    });
  }

  /** Closes every process in good order. */
  async close() {
    await this.whenFull();
    this.#isClosing = true;
    await Promise.all([...this.members].map(({ child }) => child.call('close')));
    await Promise.all(this.#seats);
  }

  async kill() {
    this.#isClosing = true;
    await Promise.all([...this.#children].map((child) => child.kill()));
    await Promise.all(this.#seats);
  }

  async #until<T>(check: () => T | false) {
    for (
      const giveUpAt = performance.now() + 60_000;
      !this.#isClosing && performance.now() < giveUpAt;
      await sleep(10)
    ) {
      const found = check();
      if (found) return found;
    }
    throw new Error('The processes that the run needs are not up.');
  }

  #spawn() {
    const child = new Child(new URL('process.js', import.meta.url), [this.#setup.backend]);
    this.#children.add(child.on('report', (report) => this.#setup.onReport(report)));
    void child.ended.then(() => this.#children.delete(child));
    return child;
  }

  async #keepFilled(role: Role, isAnchor: boolean) {
    const { backend, url, settings, hasBrokenFence } = this.#setup;
    const proxy = backend === 'sqlite' ? undefined : await startProxy(url);
    const worker = role === 'worker' && { concurrency: 25, queues: isAnchor ? QUEUES : undefined };
    for (let variant: Variant | undefined; !this.#isClosing;) {
      const spare = this.#spares.shift();
      if (spare) this.#spares.push(this.#spawn());
      const child = spare ?? this.#spawn();
      const member: Member = { role, child, proxy, isAnchor, isVictim: false };
      child.call('become', { url: proxy?.url ?? url, settings, hasBrokenFence, worker, ...variant }).then(
        () => child.hasEnded || this.members.add(member),
        (error) => error.code === 'GONE' || this.#setup.onCrash(`A ${role} could not start: ${error.message}`),
      );
      const ending = await child.ended;
      this.members.delete(member);
      if (ending !== 'SIGKILL' && ending !== 0) this.#setup.onCrash(`A ${role} ended with ${ending}: ${child.stderr}`);
      variant = member.successor;
    }
    proxy?.stop();
  }
}
