import type { Backend, BackendOptions, OpenBackend, Target } from '../../engine/backend.js';
import type { Opening } from '../format.js';
import { Connection } from './connection.js';
import { LeaseQueue } from './queue.js';
import { SqliteStore } from './store.js';
import { Watcher } from './watcher.js';

type Options = Pick<BackendOptions, 'namespace'> & Opening;

const openSqlite: OpenBackend = (target, options) =>
  open((target as Extract<Target, { kind: 'sqlite' }>).path, options, () => Date.now());

export default openSqlite;

/** A private backend in memory whose clock, in whole milliseconds, is the caller's. */
export function openInMemory(now: () => number, namespace = 'gush'): Promise<Backend> {
  return open(':memory:', { namespace }, now);
}

async function open(path: string, options: Options, now: () => number): Promise<Backend> {
  const db = new Connection(path, options.namespace, now);
  const watcher = new Watcher(db);
  const store = new SqliteStore(db, watcher);
  const queue = new LeaseQueue(db, watcher);
  const close = async (): Promise<void> => {
    await queue.close();
    watcher.close();
    db.close();
  };
  try {
    await store.open(options);
  } catch (error) {
    await close();
    throw error;
  }
  return { store, queue, close };
}
