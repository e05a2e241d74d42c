import { DefinitionError } from '../errors.js';
import { checkBoolean, checkOptions, refuse } from '../values/check.js';
import { pathOf } from '../values/json.js';
import type { Step } from '../values/pick.js';

const IS_REF = Symbol.for('gush.ref');
// oxlint-disable-next-line typescript/no-explicit-any -- a reference to an output of no known type may stand anywhere
type Untyped = any;
export type OrUntyped<Output> = unknown extends Output ? Untyped : Output;
type Fields<T> = unknown extends T ? Record<string | number, unknown> : NonNullable<T>;

/** Stands for a job or block while its workflow is built. In `params` or `args` it is replaced by the output. */
export class Ref<out Output = Untyped> {
  /** Carries the output's type; it has no value. */
  declare readonly '~output': Output;
  /** @internal The builder that made it. */
  readonly owner: object;
  /** @internal The vertices through which edges reach it and leave it. */
  readonly entry: number;
  /** @internal */
  readonly exit: number;
  /** @internal */
  readonly picked: Step[] | undefined;

  /** @internal */
  constructor(owner: object, entry: number, exit: number, picked?: Step[]) {
    this.owner = owner;
    this.entry = entry;
    this.exit = exit;
    this.picked = picked;
  }

  /** One field of the output. If that is missing, the job that needs it fails, or with `optional` gets undefined. */
  pick<Whole, Key extends keyof Fields<Whole> & (string | number), Optional extends boolean = false>(
    this: Ref<Whole>,
    field: Key,
    options: { optional?: Optional } = {},
  ): Ref<OrUntyped<Fields<Whole>[Key] | (true extends Optional ? undefined : never)>> {
    if (typeof field !== 'string' && typeof field !== 'number') refuse('The field of pick()', 'a name or index', field);
    const { optional = false } = checkOptions(options, ['optional'], 'pick()');
    const step: Step = checkBoolean(optional, 'optional of pick()') ? [field] : field;
    return new Ref(this.owner, this.entry, this.exit, [...(this.picked ?? []), step]);
  }

  /** @internal */
  get [IS_REF](): true {
    return true;
  }

  /** @internal */
  toJSON(): never {
    throw new DefinitionError(
      'A reference has no value until its job has run. Put it in params or args as it is, in plain objects and arrays.',
    );
  }

  /** @internal */
  [Symbol.toPrimitive](): never {
    return this.toJSON();
  }
}

export function isRef(value: unknown): value is Ref {
  return typeof value === 'object' && value !== null && IS_REF in value;
}

export type Path = (string | number)[];

export interface FoundRef {
  ref: Ref;
  path: Path;
}

/** Defines the part of `root` at a path that `takeRefs` found. */
export function defineAt(root: object, path: Path, part: PropertyDescriptor): void {
  type Holder = Record<string | number, unknown>;
  const holder = path.slice(0, -1).reduce((outer, key) => outer[key] as Holder, root as Holder);
  Object.defineProperty(holder, path.at(-1)!, { enumerable: true, configurable: true, ...part });
}

/** Makes it an error to read the params that are still to be piped, since the null in their place would pass for data. */
export function hidePiped<T extends { params: unknown }>(holder: T, piped: readonly Path[], reader: string): T {
  for (const path of piped) {
    const get = (): never => {
      throw new DefinitionError(
        `${reader} reads ${pathOf('params', path)}, which is piped and has no value yet. Run the job in a sub-workflow that takes the value as an argument.`,
      );
    };
    defineAt(holder, ['params', ...path], { get });
  }
  return holder;
}

/** Deeper values are left to the serializer, which reports cycles and stray references. */
const DEEPEST_REF = 32;

/** A copy of the value with null in place of each reference, which is added to `found`; the value itself if none. */
export function takeRefs<T>(root: T, found: FoundRef[], mostParts: number): T {
  const path: Path = [];
  let parts = 0;
  const visit = (value: unknown): unknown => {
    if (typeof value !== 'object' || value === null || path.length > DEEPEST_REF) return value;
    if (isRef(value)) {
      found.push({ ref: value, path: [...path] });
      return null;
    }
    const isArray = Array.isArray(value);
    if (!isArray && Object.getPrototypeOf(value) !== Object.prototype) return value;
    let result = value as Record<string | number, unknown>;
    for (const key of isArray ? value.keys() : Object.keys(value)) {
      if (++parts > mostParts) break;
      const part = result[key];
      path.push(key);
      const replaced = visit(part);
      path.pop();
      if (Object.is(replaced, part)) continue;
      if (result === value) result = (isArray ? [...value] : { ...value }) as typeof result;
      result[key] = replaced;
    }
    return result;
  };
  return visit(root) as T;
}
