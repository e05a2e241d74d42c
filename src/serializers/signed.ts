import { createHmac, type KeyObject, timingSafeEqual } from 'node:crypto';
import type { Serializer } from '../engine/values/serializer.js';
import { type KeyOptions, KeyRing, tampered } from './keys.js';

function sign(key: KeyObject, place: string, text: string): string {
  return createHmac('sha256', key).update(`${place}\0${text}`).digest('base64url');
}

/** Values stay readable, and carry an HMAC-SHA256 of their text and place. */
export function signed(options: KeyOptions): Serializer {
  const ring = new KeyRing('signed', options);
  return {
    encode(value, context) {
      const text = ring.inner.encode(value, context);
      return `${ring.prefix}${sign(ring.writing, context.place, text)}.${text}`;
    },
    decode(stored, context) {
      const [key, rest] = ring.open(stored, context.what);
      const dot = rest.indexOf('.');
      const text = rest.slice(dot + 1);
      const [given, expected] = [Buffer.from(rest.slice(0, dot)), Buffer.from(sign(key, context.place, text))];
      if (given.length !== expected.length || !timingSafeEqual(given, expected)) throw tampered(context.what);
      return ring.inner.decode(text, context);
    },
  };
}
