import type { PostgresConnection, PostgresPoolConfig } from 'bullmq';
import type pg from 'pg';
import { BackendError } from '../../engine/errors.js';
import type { ForeignDriver } from '../bullmq/foreign.js';
import type { Database } from './database.js';

type PgListenClient = Awaited<ReturnType<PostgresConnection['getListenClient']>>;

const CONNECTIONS_PER_QUEUE = 2;
const ignore = (): void => {};

/** BullMQ finds its tables by the search path, so another schema needs connections of its own. */
export function postgresForeignDriver(db: Database): ForeignDriver {
  return {
    async open({ queue, schema }) {
      const bullmq = await import('bullmq');

      // BullMQ leaves some clients without a listener for errors, and a lost connection would end the process.
      class Connection extends bullmq.PostgresConnection {
        #listening: PgListenClient | undefined;

        override async getListenClient(): Promise<PgListenClient> {
          return (this.#listening = await super.getListenClient());
        }

        override close(): Promise<void> {
          const closing = super.close();
          this.#listening?.on('error', ignore);
          return closing;
        }
      }
      // BullMQ asks for its search path in `options`, which any `options` in the URL replace.
      const onConnect = (client: pg.ClientBase): Promise<unknown> =>
        client.on('error', ignore).query(`SET search_path = ${client.escapeIdentifier(connection.schema)}`);
      const config = { ...db.config, schema, max: CONNECTIONS_PER_QUEUE, allowExitOnIdle: true, onConnect };
      const connection: Connection = new Connection(config as PostgresPoolConfig);

      const backend = new bullmq.PostgresQueueBackend(connection, queue, { connection: {} });
      backend.on('error', ignore);
      try {
        await backend.waitUntilReady();
      } catch (error) {
        backend.close().catch(ignore);
        if (!(
          error instanceof bullmq.SchemaMigrationRequiredError || error instanceof bullmq.SchemaVersionMismatchError
        ))
          throw error;
        throw new BackendError(
          `The schema "${connection.schema}" at ${db.address} has no BullMQ tables that gush can use. Check schema, and run BullMQ's migrations.`,
          { cause: error, transient: false },
        );
      }
      return { backend, close: () => backend.close() };
    },
    guard: (call) => db.guard(call),
  };
}
