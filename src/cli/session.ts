import { resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Flow } from '../engine/client/flow.js';
import { Gush } from '../engine/client/gush.js';
import { GushfileError } from '../engine/errors.js';
import { standInForAbsentStore } from '../gushfile/absent-store.js';
import { findGushfile } from '../gushfile/find.js';
import { loadGushfile } from '../gushfile/load.js';
import { UsageError } from './failure.js';
import { hint } from './output.js';
import { clean, shortId } from './text.js';

export interface GlobalFlags {
  gushfile: string | undefined;
  url: string | undefined;
  namespace: string | undefined;
  json: boolean;
}

export interface Needs {
  /** The command cannot do without the Gushfile's classes. */
  classes?: boolean;
  /** The command may store a first flow, or watches for one. No other makes a SQLite file that is not there. */
  store?: boolean;
}

/** A backend that has gone silent must not keep a command that is done from ending. */
const CLOSE_WITHIN = 5000;

const shellWord = (word: string): string =>
  /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;

/** On the command line, a relative path counts from the current folder, as every other path there does. */
function absoluteUrl(url: string | undefined): string | undefined {
  const path = /^sqlite:(?:\/\/)?(.+)$/.exec(url ?? '')?.[1];
  return path === undefined || path === ':memory:' ? url : `sqlite:${resolve(path)}`;
}

/** One command's use of a project: its `Gush`, with the command line's settings laid over the Gushfile's. */
export class Session {
  readonly gush: Gush;
  readonly flags: GlobalFlags;
  readonly #hasGushfile: boolean;

  private constructor(gush: Gush, flags: GlobalFlags, hasGushfile: boolean) {
    this.gush = gush;
    this.flags = flags;
    this.#hasGushfile = hasGushfile;
  }

  static async open(flags: GlobalFlags, needs: Needs): Promise<Session> {
    const path = findGushfile(flags.gushfile);
    const gush = path === undefined ? new Gush() : await loadGushfile(path);
    if (path === undefined) gush.runtime.home = process.cwd();
    try {
      gush.override({
        url: absoluteUrl(flags.url),
        ...(flags.namespace !== undefined && { namespace: flags.namespace }),
      });
    } catch (error) {
      throw new UsageError((error as Error).message.replace('The setting ', '--'));
    }
    if (!needs.store) standInForAbsentStore(gush);
    const session = new Session(gush, flags, path !== undefined);
    if (needs.classes) session.needClasses();
    return session;
  }

  needClasses(): void {
    if (this.#hasGushfile) return;
    throw new GushfileError(
      `There is no Gushfile in ${process.cwd()} or above it. Write one with "gush init", or name one with --gushfile.`,
    );
  }

  find(id: string): Promise<Flow> {
    return this.gush.find(id, { prefix: true });
  }

  /** Says what to do next, with a command that reaches the same backend as this one. */
  suggest(purpose: string, ...words: (string | Flow)[]): void {
    const { gushfile, url, namespace } = this.flags;
    const carried = Object.entries({ '-f': gushfile, '-r': url, '-n': namespace }).filter(([, value]) => value);
    const all = [...words, ...(carried.flat() as string[])].map((word) =>
      typeof word === 'string' ? word.replace(/:\/\/.*@/, '://***@') : shortId(word.id, process.stderr),
    );
    hint(`${purpose}: gush ${all.map((word) => shellWord(clean(word))).join(' ')}`);
  }

  async close(): Promise<void> {
    await Promise.race([this.gush.close(), sleep(CLOSE_WITHIN)]);
  }
}
