/** Reads the keys that the Ruby gem left in Redis. Its `namespace` names only a queue, so they all begin with `gush.`. */
import { type Client, Connection } from '../backends/redis/connection.js';
import { endpointOf } from '../backends/redis/endpoint.js';
import { ValidationError } from '../engine/errors.js';

const WORKFLOWS = 'gush.workflows.';
const JOBS = 'gush.jobs.';
const KEYS_PER_SCAN = 1000;

export interface StoredKey {
  key: string;
  /** One for each job of a class, or a single one. None if the key is gone or of a type that the gem never wrote. */
  values: Buffer[];
}

/** All that the gem keeps of one flow, unparsed. Times are in seconds. */
export interface StoredFlow {
  id: string;
  workflow: StoredKey;
  jobs: StoredKey[];
  createdAt: number | undefined;
  expiresAt: number | undefined;
}

export class RubySource {
  readonly #connection: Connection;
  readonly #jobKeys = new Map<string, Set<string>>();

  constructor(url: string) {
    if (!/^rediss?:\/\//.test(url)) {
      throw new ValidationError(
        "The Ruby gem's flows are in Redis, so their URL must begin with redis:// or rediss://.",
      );
    }
    // The gem also runs on servers from before the newer protocol.
    this.#connection = new Connection({ options: { ...endpointOf({ kind: 'redis', url }).options, protocol: 2 } });
  }

  /** The ids of all flows. Old records do not list their jobs' keys, so this one pass finds those too. */
  async survey(): Promise<string[]> {
    await this.#connection.connect();
    const ids = new Set<string>();
    let cursor = '0';
    do {
      const [next, keys] = await this.#call((redis) => redis.scan(cursor, 'MATCH', 'gush.*', 'COUNT', KEYS_PER_SCAN));
      for (const key of keys) {
        if (key.startsWith(WORKFLOWS)) ids.add(key.slice(WORKFLOWS.length));
        if (!key.startsWith(JOBS)) continue;
        const id = key.slice(JOBS.length, key.lastIndexOf('.'));
        this.#jobKeys.set(id, (this.#jobKeys.get(id) ?? new Set<string>()).add(key));
      }
      cursor = next;
    } while (cursor !== '0');
    return [...ids].sort();
  }

  async read(id: string): Promise<StoredFlow> {
    const [workflow, jobs, createdAt, indexedExpiry, keyLife] = await Promise.all([
      this.#readKey(WORKFLOWS + id),
      Promise.all([...(this.#jobKeys.get(id) ?? [])].map((key) => this.#readKey(key))),
      this.#readIndex('created_at', id),
      this.#readIndex('expires_at', id),
      this.#call((redis) => redis.pttl(WORKFLOWS + id)),
    ]);
    // Before it had indexes, the gem let Redis expire its keys.
    const expiresAt = indexedExpiry ?? (keyLife >= 0 ? (Date.now() + keyLife) / 1000 : undefined);
    return { id, workflow, jobs, createdAt, expiresAt };
  }

  close(): void {
    this.#connection.close();
  }

  async #readKey(key: string): Promise<StoredKey> {
    const type = await this.#call((redis) => redis.type(key));
    if (type === 'hash') return { key, values: await this.#call((redis) => redis.hvalsBuffer(key)) };
    const value = type === 'string' ? await this.#call((redis) => redis.getBuffer(key)) : null;
    return { key, values: value ? [value] : [] };
  }

  async #readIndex(index: string, id: string): Promise<number | undefined> {
    const score = await this.#call((redis) => redis.zscore(`gush.idx.workflows.${index}`, id));
    return score === null ? undefined : Number(score);
  }

  #call<T>(command: (redis: Client) => Promise<T>): Promise<T> {
    return this.#connection.guard(() => command(this.#connection.client));
  }
}
