import { LimitError, SerializationError } from '../errors.js';

type Primitive = string | number | boolean | null;
// oxlint-disable-next-line typescript/no-unsafe-function-type -- any callable is unstorable
type Unstorable = bigint | symbol | Function | Map<unknown, unknown> | Set<unknown>;

/** Augment this interface with `keeps`, the types that your serializer gives back as they were. */
export interface Serialization {}
type Kept = Serialization extends { keeps: infer Types } ? Types | Primitive : Primitive;

/** The type of a value after a trip through JSON, or through the serializer that `Serialization` describes. */
export type Json<T> = unknown extends T
  ? T
  : T extends Kept | undefined
    ? T
    : T extends { toJSON(): infer Form }
      ? Json<Form>
      : T extends Unstorable
        ? never
        : T extends readonly (infer Item)[]
          ? // Unlike a mapped type, a plain array type is expanded lazily, which recursive types need.
            Item[] extends T
            ? Json<Item>[]
            : { -readonly [K in keyof T]: Json<T[K]> }
          : JsonObject<Droppable<T>>;

type JsonObject<T> = { -readonly [K in keyof T as K extends symbol ? never : K]: Json<T[K]> };
/** The required keys whose value may be undefined. */
type LooseKeys<T> = keyof {
  [
    K in keyof T as {} extends Pick<T, K> ? never : unknown extends T[K] ? never : undefined extends T[K] ? K : never
  ]: K;
} &
  keyof T;
type Droppable<T> = [LooseKeys<T>] extends [never] ? T : Omit<T, LooseKeys<T>> & Partial<Pick<T, LooseKeys<T>>>;

const DEEPEST = 1000;

export function pathOf(root: string, keys: readonly (string | number)[]): string {
  const step = (key: string | number): string =>
    typeof key === 'string' && /^[A-Za-z_$][\w$]*$/.test(key) ? `.${key}` : `[${JSON.stringify(key)}]`;
  return root + keys.map(step).join('');
}

export function tooLarge(what: string, maxBytes: number): LimitError {
  return new LimitError(
    `${what} is larger than maxPayload (${maxBytes} bytes). Store the data elsewhere and pass its address, or raise maxPayload.`,
  );
}

function damageTo(value: unknown): string | undefined {
  if (typeof value === 'number') return Number.isFinite(value) ? undefined : String(value);
  if (typeof value === 'bigint') return 'a BigInt';
  if (typeof value === 'function' || typeof value === 'symbol') return `a ${typeof value}`;
  if (typeof value !== 'object' || value === null || Array.isArray(value)) return undefined;
  const tag = Object.prototype.toString.call(value).slice(8, -1);
  return tag === 'Object' ? undefined : `${/^[AEIO]/.test(tag) ? 'an' : 'a'} ${tag}`;
}

/** How a stored format differs from JSON. */
export interface Format {
  name: string;
  /** Values that it keeps although JSON would not. */
  keeps?: (value: unknown) => boolean;
  /** Texts that it changes although JSON would not. */
  damages?: (text: string, isKey: boolean) => boolean;
  /** Objects of one shape do not each hold their keys. */
  sharesKeys?: true;
}

const JSON_FORMAT: Format = { name: 'JSON' };

/** `JSON.stringify`, but refusing what it would silently change. */
export function stringifyExactly(root: unknown, what: string, maxBytes: number): string {
  if (!Number.isFinite(root)) checkStorable(root, what, maxBytes, JSON_FORMAT);
  return JSON.stringify(root) ?? 'null';
}

/** Refuses a value that the format would silently change, and gives up early on one that is too large. */
export function checkStorable(root: unknown, what: string, maxBytes: number, format: Format): void {
  const { name, keeps, damages, sharesKeys } = format;
  const keys: (string | number)[] = [];
  const ancestors: unknown[] = [];
  let leastBytes = 0;

  const refuse = (found: string): never => {
    throw new SerializationError(
      `${what} cannot be stored as ${name}: ${pathOf('value', keys).replace(/^value\./, '')} is ${found}. Convert it to plain data first.`,
    );
  };
  const visit = (given: unknown): void => {
    let value = given;
    if (keeps?.(value)) {
      leastBytes += ArrayBuffer.isView(value) ? value.byteLength : 1;
      if (!(value instanceof Map || value instanceof Set)) return;
      value = [...value];
    }
    if (typeof value === 'object' && value !== null && 'toJSON' in value && typeof value.toJSON === 'function') {
      if (value instanceof Date && Number.isNaN(value.getTime())) refuse('an invalid Date');
      if (ArrayBuffer.isView(value) && value.byteLength > maxBytes) throw tooLarge(what, maxBytes);
      value = value.toJSON(String(keys.at(-1) ?? ''));
    }
    leastBytes += typeof value === 'string' ? value.length + 2 : Number(value !== undefined);
    if (leastBytes > maxBytes) throw tooLarge(what, maxBytes);
    if (value === undefined && typeof keys.at(-1) === 'number') refuse('undefined');
    const damage = damageTo(value);
    if (damage) refuse(damage);
    if (typeof value === 'string' && damages?.(value, false)) refuse('a text that it cannot hold');
    if (typeof value !== 'object' || value === null) return;
    if (ancestors.includes(given)) refuse('a circular reference');
    if (ancestors.length === DEEPEST) throw new LimitError(`${what} is nested more than ${DEEPEST} deep. Flatten it.`);
    ancestors.push(given);
    for (const key of Array.isArray(value) ? value.keys() : Object.keys(value)) {
      keys.push(key);
      if (typeof key === 'string' && damages?.(key, true)) refuse('under a key that it cannot hold');
      const part = (value as Record<string | number, unknown>)[key];
      if (typeof key === 'string' && part !== undefined && !sharesKeys) leastBytes += key.length;
      visit(part);
      keys.pop();
    }
    ancestors.pop();
  };

  visit(root);
}
