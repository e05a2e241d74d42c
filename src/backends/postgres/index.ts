import type { OpenBackend, Target } from '../../engine/backend.js';
import { BullForeignQueues } from '../bullmq/foreign.js';
import { BullQueue } from '../bullmq/queue.js';
import { Database } from './database.js';
import { PostgresDriver } from './driver.js';
import { postgresForeignDriver } from './foreign.js';
import { Listener } from './listener.js';
import { queueSchema, storeSchema } from './names.js';
import { PostgresStore } from './store.js';

const openPostgres: OpenBackend = async (target, options) => {
  const server = target as Exclude<Target, { kind: 'sqlite' | 'custom' }>;
  const db = new Database('url' in server ? { connectionString: server.url } : server.connection, options);
  const listener = new Listener(db);
  const driver = new PostgresDriver(db, listener, queueSchema(options.namespace));
  const store = new PostgresStore(db, listener, storeSchema(options.namespace), () => driver.prepare());
  const queue = new BullQueue(driver, options.lockDuration);
  const foreign = new BullForeignQueues(postgresForeignDriver(db));
  const close = async (): Promise<void> => {
    await Promise.all([queue.close(), foreign.close()]);
    listener.close();
    await db.close();
  };
  try {
    await store.open(options);
  } catch (error) {
    await close();
    throw error;
  }
  return { store, queue, foreign, close };
};

export default openPostgres;
