import { createCipheriv, createDecipheriv, randomBytes } from 'node:crypto';
import type { Serializer, ValueContext } from '../engine/values/serializer.js';
import { type KeyOptions, KeyRing, tampered } from './keys.js';

const CIPHER = 'aes-256-gcm';
const NONCE_BYTES = 12;
const TAG_BYTES = 16;
/** Nonces are drawn this many at a time, since a draw costs as much as encrypting a small value. */
const NONCES_PER_DRAW = 256;
/** Every job of a fan reads the same globals and the same parent's output, so short plain texts are remembered. */
const REMEMBERED = { count: 64, length: 4096 };

/** AES-256-GCM, with the value's place as associated data. */
export function encrypted(options: KeyOptions): Serializer {
  const ring = new KeyRing('encrypted', options);
  const recent = new Map<string, { place: string; text: string }>();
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

  return {
    encode(value, context) {
      const nonce = nextNonce();
      const cipher = createCipheriv(CIPHER, ring.writing, nonce).setAAD(Buffer.from(context.place));
      const body = cipher.update(ring.inner.encode(value, context), 'utf8');
      return ring.prefix + Buffer.concat([nonce, body, cipher.final(), cipher.getAuthTag()]).toString('base64url');
    },
    decode(stored, context) {
      const isShort = stored.length <= REMEMBERED.length;
      const known = isShort ? recent.get(stored) : undefined;
      if (known?.place === context.place) return ring.inner.decode(known.text, context);
      const text = decrypt(stored, context);
      if (recent.size === REMEMBERED.count) recent.clear();
      if (isShort) recent.set(stored, { place: context.place, text });
      return ring.inner.decode(text, context);
    },
  };
}
