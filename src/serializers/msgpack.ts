import { createRequire } from 'node:module';
import { UnreadableValueError } from '../engine/errors.js';
import { checkStorable, type Format } from '../engine/values/json.js';
import type { Serializer } from '../engine/values/serializer.js';

/** What MessagePack keeps and JSON does not. Give it to `Serialization` as `keeps`, and params and outputs are typed so. */
export type MsgpackValue = bigint | Date | Uint8Array | Map<unknown, unknown> | Set<unknown>;

const PREFIX = 'msgpack.';

const MESSAGE_PACK: Format = {
  name: 'MessagePack',
  sharesKeys: true,
  keeps: (value) =>
    typeof value === 'number' ||
    typeof value === 'bigint' ||
    value === undefined ||
    value instanceof Date ||
    value instanceof Map ||
    value instanceof Set ||
    value instanceof Uint8Array,
  // UTF-8 has no form for half a surrogate pair, and msgpackr renames this one key as it reads.
  damages: (text, isKey) => /\p{Surrogate}/u.test(text) || (isKey && text === '__proto__'),
};

/** MessagePack in Base64. It keeps dates, bytes, maps, sets, big integers, `NaN` and `undefined`. */
export function msgpack(): Serializer {
  const { Packr } = createRequire(import.meta.url)('msgpackr') as typeof import('msgpackr');
  const packr = new Packr({ moreTypes: true, useBigIntExtension: true, copyBuffers: true });
  return {
    encode(value, { what, maxBytes }) {
      checkStorable(value, what, maxBytes, MESSAGE_PACK);
      return PREFIX + packr.pack(value).toString('base64');
    },
    decode(text, { what }) {
      if (text.startsWith(PREFIX)) return packr.unpack(Buffer.from(text.slice(PREFIX.length), 'base64')) as unknown;
      throw new UnreadableValueError(`${what} is not MessagePack. Give this process the serializer that wrote it.`);
    },
  };
}
