import { createReadStream, type ReadStream } from 'node:fs';
import { readFile, stat } from 'node:fs/promises';
import { resolve } from 'node:path';
import { AbortJob, DefinitionError, isGushError } from '../engine/errors.js';
import { checkFunction, checkName, checkObject, checkOptions } from '../engine/values/check.js';
import { type Duration, parseDuration } from '../engine/values/duration.js';
import type { Serializer } from '../engine/values/serializer.js';
import { suggestion } from '../engine/values/suggest.js';
import type { KeyOptions } from './keys.js';
import { signed } from './signed.js';

/** A reference was forged, has expired or is for another purpose. No retry can mend that. */
export class SignedReferenceError extends AbortJob {
  override name = 'SignedReferenceError';
}

/** How one kind of resource travels: as plain data that says where to find it. */
export interface ReferenceKind<Source = never, Rebuilt = unknown> {
  describe: (source: Source) => unknown;
  rebuild: (description: never) => Rebuilt | Promise<Rebuilt>;
}

/** Plain JSON, to put in params. */
export interface SignedReference<Kind extends string = string> {
  kind: Kind;
  token: string;
}

export interface ReferencedFile {
  path: string;
  size: number;
  read(): Promise<Buffer>;
  stream(): ReadStream;
}

const file = {
  describe: (path: string): string => resolve(path),
  rebuild: async (path: string): Promise<ReferencedFile> => ({
    path,
    size: (await stat(path)).size,
    read: () => readFile(path),
    stream: () => createReadStream(path),
  }),
};

interface Claims {
  description: unknown;
  purpose?: string;
  expiresAt?: number;
}

const LARGEST_DESCRIPTION = 64 * 1024;

export class References<Kinds extends Record<keyof Kinds, ReferenceKind>> {
  readonly #signer: Serializer;
  readonly #kinds: Map<string, ReferenceKind>;

  /** @internal */
  constructor(keys: KeyOptions['keys'], kinds: Kinds) {
    this.#signer = signed({ keys });
    this.#kinds = new Map(Object.entries<ReferenceKind>(kinds));
    for (const [name, kind] of this.#kinds) {
      for (const part of ['describe', 'rebuild'])
        checkFunction(checkObject(kind, `The kind ${name}`)[part], `${part} of the kind ${name}`);
    }
  }

  sign<Kind extends keyof Kinds & string>(
    kind: Kind,
    source: Parameters<Kinds[Kind]['describe']>[0],
    options: { expiresIn?: Duration; purpose?: string } = {},
  ): SignedReference<Kind> {
    const { expiresIn, purpose } = checkOptions(options, ['expiresIn', 'purpose'], 'a signed reference');
    const claims: Claims = { description: this.#kind(kind).describe(source as never) };
    if (purpose !== undefined) claims.purpose = checkName(purpose, 'purpose');
    if (expiresIn !== undefined) claims.expiresAt = Date.now() + parseDuration(expiresIn, 'expiresIn');
    return { kind, token: this.#signer.encode(claims, contextOf(kind)) };
  }

  /** Rebuilds the resource. `purpose` must be the one that it was signed with, or both left out. */
  async open<Kind extends keyof Kinds & string>(
    reference: SignedReference<Kind>,
    options: { purpose?: string } = {},
  ): Promise<Awaited<ReturnType<Kinds[Kind]['rebuild']>>> {
    checkOptions(options, ['purpose'], 'open()');
    const { kind, token } = checkObject(reference, 'A signed reference');
    const { description, purpose, expiresAt = Infinity } = this.#verify(String(kind), String(token));
    if (expiresAt <= Date.now()) {
      throw new SignedReferenceError(
        `The ${reference.kind} reference expired at ${new Date(expiresAt).toISOString()}. Sign a new one.`,
      );
    }
    if (purpose !== options.purpose) {
      throw new SignedReferenceError(
        `The ${reference.kind} reference is for ${purposeOf(purpose)}, not for ${purposeOf(options.purpose)}.`,
      );
    }
    return (await this.#kind(reference.kind).rebuild(description as never)) as never;
  }

  #verify(kind: string, token: string): Claims {
    try {
      return this.#signer.decode(token, contextOf(kind)) as Claims;
    } catch (cause) {
      // A token comes from whoever gave the params, so an unknown key is a forgery rather than a reason to wait.
      const why = isGushError(cause, 'GUSH_UNREADABLE_VALUE')
        ? 'is not signed with any of the keys'
        : 'has been tampered with';
      throw new SignedReferenceError(`The ${kind} reference ${why}.`);
    }
  }

  #kind(name: string): ReferenceKind {
    const kind = this.#kinds.get(name);
    if (kind) return kind;
    throw new DefinitionError(`Unknown kind of reference "${name}".${suggestion(name, this.#kinds.keys())}`);
  }
}

const contextOf = (kind: string): Parameters<Serializer['encode']>[1] => ({
  place: `reference:${kind}`,
  what: `The ${kind} reference`,
  maxBytes: LARGEST_DESCRIPTION,
});

const purposeOf = (purpose: string | undefined): string => (purpose === undefined ? 'no purpose' : `"${purpose}"`);

/** Lets a resource that cannot be serialized travel in params. `file` is built in; `kinds` adds more. */
export function references<Kinds extends Record<keyof Kinds, ReferenceKind> = {}>(options: {
  keys: KeyOptions['keys'];
  kinds?: Kinds;
}): References<Kinds & { file: typeof file }> {
  checkOptions(Object(options), ['keys', 'kinds'], 'references()');
  return new References(options.keys, { file, ...options.kinds } as Kinds & { file: typeof file });
}
