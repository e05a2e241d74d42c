import { createSecretKey, hkdfSync, type KeyObject } from 'node:crypto';
import { SerializationError, SettingsError, UnreadableValueError } from '../engine/errors.js';
import { checkOptions } from '../engine/values/check.js';
import { json, type Serializer } from '../engine/values/serializer.js';

export interface KeyOptions {
  /** Random secrets of at least 16 bytes. The first writes and all read, so a new key goes in front. */
  keys: readonly (string | Uint8Array)[];
  /** What turns values into text before this does its part; `json()` by default. */
  serializer?: Serializer;
}

const SHORTEST_KEY = 16;

/** The keys of one use. A stored value begins with a tag and the id of its key, which tells a missing key from tampering. */
export class KeyRing {
  readonly inner: Serializer;
  /** What the values that it writes begin with. */
  readonly prefix: string;
  readonly writing: KeyObject;
  readonly #use: 'signed' | 'encrypted';
  readonly #byPrefix = new Map<string, KeyObject>();

  constructor(use: 'signed' | 'encrypted', options: KeyOptions) {
    const { keys, serializer = json() } = checkOptions(Object(options), ['keys', 'serializer'], `${use}()`);
    // The keys are never quoted.
    if (!Array.isArray(keys) || keys.length === 0)
      throw new SettingsError(`${use}() needs keys: an array of at least one secret.`);
    for (const [at, secret] of (keys as unknown[]).entries()) {
      if (!(typeof secret === 'string' || secret instanceof Uint8Array) || Buffer.byteLength(secret) < SHORTEST_KEY) {
        throw new SettingsError(
          `Key ${at} of ${use}() is ${secret === undefined ? 'undefined' : `not a secret of at least ${SHORTEST_KEY} bytes`}. Make one with "openssl rand -base64 32".`,
        );
      }
      const derive = (what: string, bytes: number): Buffer =>
        Buffer.from(hkdfSync('sha256', secret, '', `gush ${use} ${what}`, bytes));
      this.#byPrefix.set(`${use}.${derive('id', 6).toString('base64url')}.`, createSecretKey(derive('key', 32)));
    }
    this.#use = use;
    this.inner = serializer as Serializer;
    [this.prefix, this.writing] = [...this.#byPrefix][0]!;
  }

  /** The key that a stored value names, and the rest of the value. */
  open(text: string, what: string): [KeyObject, string] {
    const key = this.#byPrefix.get(text.slice(0, this.prefix.length));
    if (key) return [key, text.slice(this.prefix.length)];
    if (!text.startsWith(`${this.#use}.`)) {
      throw new UnreadableValueError(
        `${what} is not ${this.#use}, so this process does not trust it. Use the serializer that wrote it.`,
      );
    }
    throw new UnreadableValueError(
      `${what} was ${this.#use} with a key that this process lacks. Add that key to keys.`,
    );
  }
}

export function tampered(what: string): SerializationError {
  return new SerializationError(`${what} has been tampered with, or moved from another job, and is rejected.`);
}
