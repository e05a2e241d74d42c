import { type Backend, type BackendOptions, FORMAT_VERSION, type OpenBackend } from '../../engine/backend.js';
import { BackendError } from '../../engine/errors.js';
import { BullForeignQueues } from '../bullmq/foreign.js';
import { BullQueue } from '../bullmq/queue.js';
import { checkFormat } from '../format.js';
import { Connection } from './connection.js';
import { redisDriver, redisForeignDriver } from './driver.js';
import { clusterAround, type Endpoint, endpointOf } from './endpoint.js';
import { Keyspace } from './keyspace.js';
import { Notices } from './notices.js';
import { inspect, objectionTo, type Server } from './server.js';
import { RedisStore } from './store.js';

const openRedis: OpenBackend = async (target, options) => openAt(endpointOf(target), options);
export default openRedis;

async function openAt(endpoint: Endpoint, options: BackendOptions): Promise<Backend> {
  const connection = new Connection(endpoint);
  const keyspace = new Keyspace(connection, options.namespace);
  try {
    await connection.connect();
    if ('nodes' in endpoint) return await setUp(keyspace, await inspect(keyspace), options);
    const server = await inspectUnlessClustered(keyspace);
    if (server) return await setUp(keyspace, server, options);
  } catch (error) {
    connection.close();
    throw error;
  }
  connection.close();
  return openAt(clusterAround(endpoint.options), options);
}

/** A cluster's node gives itself away by its INFO, or by sending the namespace's keys elsewhere. */
async function inspectUnlessClustered(keyspace: Keyspace): Promise<Server | undefined> {
  try {
    const server = await inspect(keyspace);
    return server.info.cluster_enabled === '1' ? undefined : server;
  } catch (error) {
    if (/\bMOVED \d+ /.test((error as Error).message)) return undefined;
    throw error;
  }
}

async function setUp(keyspace: Keyspace, server: Server, options: BackendOptions): Promise<Backend> {
  const { connection, prefix } = keyspace;
  const objection = objectionTo(server);
  if (objection) {
    const message = `Cannot use Redis at ${connection.address}. ${objection.message} ${objection.cure}`;
    throw new BackendError(message, { transient: false });
  }
  checkFormat(server.format, connection.address, options);
  if (server.format === 0) await keyspace.call((client) => client.set(`${prefix}format`, FORMAT_VERSION, 'NX'));

  const notices = new Notices(keyspace);
  const queue = new BullQueue(redisDriver(keyspace), options.lockDuration);
  const foreign = new BullForeignQueues(redisForeignDriver(keyspace));
  return {
    store: new RedisStore(keyspace, notices, server.format),
    queue,
    foreign,
    async close() {
      notices.close();
      await Promise.all([queue.close(), foreign.close()]);
      connection.close();
    },
  };
}
