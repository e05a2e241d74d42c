import { createCipheriv, createDecipheriv, randomBytes } from 'node:crypto';
import type { Serializer, ValueContext } from '../engine/values/serializer.js';
import { type KeyOptions, KeyRing, tampered } from './keys.js';
import { RecentValues } from './recent.js';

const CIPHER = 'aes-256-gcm';
const NONCE_BYTES = 12;
const TAG_BYTES = 16;
/** Nonces are drawn this many at a time, since a draw costs as much as encrypting a small value. */
const NONCES_PER_DRAW = 256;
/**
 * Setting up a cipher costs far more than running it on a short value. An output is mostly read by the worker that
 * wrote it, and every job of a fan reads the same globals and parent, so this many characters are remembered.
 */
const REMEMBERED = { written: 1024 * 1024, read: 32 * 1024 };

/** AES-256-GCM, with the value's place as associated data. */
export function encrypted(options: KeyOptions): Serializer {
  const ring = new KeyRing('encrypted', options);
  const [written, read] = [new RecentValues(REMEMBERED.written), new RecentValues(REMEMBERED.read)];
  let nonces = Buffer.alloc(0);

  function nextNonce(): Buffer {
    if (nonces.length === 0) nonces = randomBytes(NONCE_BYTES * NONCES_PER_DRAW);
    const nonce = nonces.subarray(0, NONCE_BYTES);
    nonces = nonces.subarray(NONCE_BYTES);
    return nonce;
  }

  function decrypt(stored: string, { what, place }: ValueContext): string {
    const [key, rest] = ring.open(stored, what);
    const bytes = Buffer.from(rest, 'base64url');
    try {
      // Decoding passes over stray characters and spare bits, which would let a changed text through.
      if (bytes.toString('base64url') !== rest) throw tampered(what);
      const decipher = createDecipheriv(CIPHER, key, bytes.subarray(0, NONCE_BYTES), { authTagLength: TAG_BYTES });
      decipher.setAAD(Buffer.from(place)).setAuthTag(bytes.subarray(-TAG_BYTES));
      const plain = decipher.update(bytes.subarray(NONCE_BYTES, -TAG_BYTES));
      decipher.final();
      return plain.toString();
    } catch {
      throw tampered(what);
    }
  }

  function encrypt(text: string, place: string): string {
    const nonce = nextNonce();
    const cipher = createCipheriv(CIPHER, ring.writing, nonce).setAAD(Buffer.from(place));
    const body = cipher.update(Buffer.from(text));
    cipher.final();
    return ring.prefix + Buffer.concat([nonce, body, cipher.getAuthTag()]).toString('base64url');
  }

  return {
    encode(value, context) {
      const text = ring.inner.encode(value, context);
      const stored = encrypt(text, context.place);
      written.add(stored, context.place, text);
      return stored;
    },
    decode(stored, context) {
      let text = written.get(stored, context.place) ?? read.get(stored, context.place);
      if (text === undefined) read.add(stored, context.place, (text = decrypt(stored, context)));
      return ring.inner.decode(text, context);
    },
  };
}
