import type { StoredError } from '../data.js';
import { SerializationError, UnreadableValueError } from '../errors.js';
import { stringifyExactly, tooLarge } from './json.js';
import { quote } from './quote.js';

export interface ValueContext {
  /** Where the value is stored: unique to a flow, job and field. Bind a signature to it. */
  place: string;
  /** The value as an error should name it, such as `The output of Fetch`. */
  what: string;
  maxBytes: number;
}

/**
 * Turns users' values into text and back. The text may hold no U+0000 and no lone surrogate. `decode` throws an
 * `UnreadableValueError` if another process might read the value, and a `SerializationError` if none should.
 */
export interface Serializer {
  encode(value: unknown, context: ValueContext): string;
  decode(text: string, context: ValueContext): unknown;
}

const encodeJson: Serializer['encode'] = (value, { what, maxBytes }) => stringifyExactly(value, what, maxBytes);

export function json(): Serializer {
  return {
    encode: encodeJson,
    decode(text, { what }) {
      try {
        return JSON.parse(text);
      } catch {
        throw new UnreadableValueError(`${what} is not JSON. Give this process the serializer that wrote it.`);
      }
    },
  };
}

export type Field = 'input' | 'output' | 'error' | 'log' | 'items' | 'item params' | 'decision' | 'reason';

/** Encodes the values of one flow. `job` is a job's name, or null for the flow's own values. */
export class Codec {
  readonly #serializer: Serializer;
  readonly #maxBytes: number;
  readonly #flow: { uid: string; name: string };
  #inputWithoutGlobals: string | undefined;

  constructor(serializer: Serializer, maxBytes: number, flow: { uid: string; name: string }) {
    this.#serializer = serializer;
    this.#maxBytes = maxBytes;
    this.#flow = flow;
  }

  /** Whether a value has the same text wherever it is stored. */
  get isPlain(): boolean {
    return this.#serializer.encode === encodeJson;
  }

  encode(value: unknown, job: string | null, field: Field): string {
    const context = this.#context(job, field);
    const text = this.#serializer.encode(value, context);
    if (typeof text !== 'string' || text === '' || text.includes('\0')) {
      throw new SerializationError(
        `${context.what} was not encoded as a text without U+0000. Have the serializer give Base64.`,
      );
    }
    // UTF-8 takes at most three bytes for each UTF-16 unit, so short texts need no count.
    if (text.length * 3 > context.maxBytes && Buffer.byteLength(text) > context.maxBytes) {
      throw tooLarge(context.what, context.maxBytes);
    }
    return text;
  }

  decode<T = unknown>(text: string, job: string | null, field: Field): T {
    return this.#serializer.decode(text, this.#context(job, field)) as T;
  }

  /** A copy of the flow's globals. Most flows have none, which need not be found out again for each job. */
  globals(input: string): Record<string, unknown> {
    if (input === this.#inputWithoutGlobals) return {};
    const { globals } = this.decode<{ globals: Record<string, unknown> }>(input, null, 'input');
    if (Object.keys(globals).length === 0) this.#inputWithoutGlobals = input;
    return globals;
  }

  output(job: { name: string | null; output?: string | null }): unknown {
    return typeof job.output === 'string' ? this.decode(job.output, job.name, 'output') : null;
  }

  encodeError(thrown: unknown, job: string | null): string {
    return this.encode(describeError(thrown), job, 'error');
  }

  error(text: string | null | undefined, job: string | null): StoredError | null {
    return typeof text === 'string' ? this.decode<StoredError>(text, job, 'error') : null;
  }

  #context(job: string | null, field: Field): ValueContext {
    // Errors and logs have caps of their own, and must be stored however low maxPayload is.
    const isCapped = field === 'error' || field === 'log' || field === 'reason';
    return {
      place: `${this.#flow.uid}:${field}:${job ?? ''}`,
      what: `The ${field} of ${job ?? this.#flow.name}`,
      maxBytes: isCapped ? Infinity : this.#maxBytes,
    };
  }
}

const LONGEST_ERROR_TEXT = 16_384;
const DEEPEST_CAUSE = 5;

/** Anything can be thrown, even an object whose getters throw in turn. */
function fieldsOf(thrown: unknown): Record<string, unknown> {
  try {
    const { name, message, stack, code, cause } = Object(thrown) as Record<string, unknown>;
    // Node reports a refused connection to a host with several addresses this way, with no message.
    const parts = message === '' && thrown instanceof AggregateError ? thrown.errors.join('; ') : undefined;
    return { name, message: parts ?? message, stack, code, cause };
  } catch {
    return {};
  }
}

export function describeError(thrown: unknown, depth = 0): StoredError {
  const cut = (text: string): string => text.slice(0, LONGEST_ERROR_TEXT);
  const { name, message, stack, code, cause } = fieldsOf(thrown);
  if (typeof message !== 'string') {
    return { name: 'Error', message: cut(typeof thrown === 'string' ? thrown : quote(thrown)) };
  }
  const error: StoredError = { name: typeof name === 'string' ? cut(name) : 'Error', message: cut(message) };
  if (typeof stack === 'string') error.stack = cut(stack);
  if (typeof code === 'string' || Number.isFinite(code)) error.code = code as string | number;
  if (cause !== undefined && depth < DEEPEST_CAUSE) error.cause = describeError(cause, depth + 1);
  return error;
}

export function reviveError({ message, cause, ...rest }: StoredError): Error {
  return Object.assign(new Error(message, cause && { cause: reviveError(cause) }), rest);
}
