import { Cluster, Redis } from 'ioredis';
import { BackendError } from '../../engine/errors.js';
import { addressOf, createClient, type Endpoint } from './endpoint.js';
import { toBackendError } from './failures.js';

export type Client = Redis | Cluster;

const TICK = 500;
const CALL_LIMIT = 5000;
const OPEN_LIMIT = 3000;

/** A client that reconnects for ever, and whose calls end in time and fail as `BackendError`s. */
export class Connection {
  readonly client: Client;
  readonly address: string;
  readonly database: number;
  readonly #endpoint: Endpoint;
  /** Why connecting last failed. Commands that fail with it are told only that they did. */
  #trouble?: Error;
  #closed = false;

  constructor(endpoint: Endpoint) {
    this.#endpoint = endpoint;
    this.address = addressOf(endpoint);
    this.database = 'nodes' in endpoint ? 0 : (endpoint.options.db ?? 0);
    this.client = createClient(endpoint);
    this.client.on('error', (error: Error) => (this.#trouble = error));
    this.client.on('ready', () => (this.#trouble = undefined));
  }

  /** Fails at the first error, where a command would wait for the next attempt. */
  connect(): Promise<void> {
    const { client } = this;
    return this.guard(
      () =>
        new Promise((resolve, reject) => {
          // Also a database that does not exist, after which ioredis would carry on in database 0.
          client.once('error', reject);
          client.connect().then(resolve, reject);
        }),
      OPEN_LIMIT,
    );
  }

  guard<T>(call: () => Promise<T>, limit = CALL_LIMIT): Promise<T> {
    if (this.#closed) return Promise.reject(this.#explain(undefined));
    return new Promise((resolve, reject) => {
      // Counted in ticks, so that time for which a job blocked the event loop is not held against the server.
      let waited = 0;
      const timer = setInterval(() => {
        if ((waited += TICK) < limit && !this.#closed) return;
        fail(this.#trouble ?? new Error(`no answer in ${limit / 1000} s`));
        this.#dropSockets();
      }, TICK);
      const fail = (error: unknown): void => {
        clearInterval(timer);
        reject(this.#explain(error));
      };
      call().then((value) => {
        clearInterval(timer);
        resolve(value);
      }, fail);
    });
  }

  /** Another connection to the same place, for a command that blocks. */
  fork(): Connection {
    return new Connection(this.#endpoint);
  }

  /** A connection to one server. On a cluster that is any node, since each hears all that is published. */
  forkToOneServer(): Connection {
    const nodes = this.client instanceof Cluster ? this.client.nodes() : [];
    const node = nodes[Math.floor(Math.random() * nodes.length)];
    if (node) return new Connection({ options: node.options });
    if (this.client instanceof Cluster) throw this.#explain(new Error('no node is connected'));
    return this.fork();
  }

  close(): void {
    this.#closed = true;
    const wasBetweenAttempts = this.client.status === 'reconnecting';
    this.client.disconnect();
    // In that state ioredis only cancels its timer, and keeps listening to the Sentinels.
    if (wasBetweenAttempts && this.client instanceof Redis) this.client.disconnect();
  }

  /** A socket whose other end has vanished looks open for minutes. */
  #dropSockets(): void {
    const { client } = this;
    for (const server of client instanceof Cluster ? client.nodes() : [client]) server.stream?.destroy();
  }

  #explain(error: unknown): BackendError {
    if (this.#closed)
      return new BackendError(`The connection to Redis at ${this.address} is closed.`, { transient: false });
    const { name } = error as Error;
    if (name === 'ReplyError' || error instanceof BackendError) return toBackendError(error, this.address);
    const lost = name === 'MaxRetriesPerRequestError' ? new Error('the connection was lost') : error;
    return toBackendError(this.#trouble ?? lost, this.address);
  }
}
