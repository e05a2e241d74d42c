import type { ResourceOf } from '../definition/job.js';
import { DefinitionError, GushError } from '../errors.js';
import { checkChoice, checkFunction, checkName, checkOptions } from '../values/check.js';
import { suggestion } from '../values/suggest.js';

export interface ResourceOptions<T = never> {
  /** One for the worker's life, the default, or one for each attempt that uses it. */
  scope?: 'worker' | 'job';
  dispose?: (value: T) => unknown;
}

/** `use` gives another resource, which is then disposed of after this one. */
export type ResourceFactory<T = unknown> = (context: {
  use: <Name extends string>(name: Name) => Promise<Awaited<ResourceOf<Name>>>;
}) => T | Promise<T>;

export interface Resource extends ResourceOptions<unknown> {
  factory: ResourceFactory;
}

export function defineResource(
  resources: Map<string, Resource>,
  name: string,
  factory: ResourceFactory,
  given: unknown,
): void {
  const what = `the resource ${checkName(name, 'The name of a resource')}`;
  if (resources.has(name)) throw new DefinitionError(`There is already a resource "${name}". Give each its own name.`);
  const { scope = 'worker', dispose } = checkOptions(given, ['scope', 'dispose'], what) as ResourceOptions<unknown>;
  resources.set(name, {
    factory: checkFunction(factory, `The factory of ${what}`),
    scope: checkChoice(scope, `scope of ${what}`, ['worker', 'job']),
    dispose: dispose === undefined ? undefined : checkFunction(dispose, `dispose of ${what}`),
  });
}

/** A job expects a worker's resource itself, and would read undefined from a promise of one that is made late. */
function onlyAwaitable(pending: Promise<unknown>, name: string): unknown {
  const get = (_: unknown, key: string | symbol): unknown => {
    if (key === 'then' || key === 'catch' || key === 'finally') return pending[key].bind(pending);
    if (typeof key === 'symbol') return undefined;
    throw new GushError(
      `The resource ${name} failed as the worker started, and is being made again. To wait for it, write: await this.use('${name}').`,
    );
  };
  return new Proxy({}, { get });
}

/** The resources made for one worker or, given that as `outer`, for one attempt. */
export class ResourceScope {
  readonly #resources: Map<string, Resource>;
  readonly #outer: ResourceScope | undefined;
  /** A promise while its factory is at work. */
  readonly #values = new Map<string, unknown>();
  readonly #disposals: (() => unknown)[] = [];

  constructor(resources: Map<string, Resource>, outer?: ResourceScope) {
    this.#resources = resources;
    this.#outer = outer;
  }

  inner(): ResourceScope {
    return new ResourceScope(this.#resources, this);
  }

  /** Makes the worker's resources, so that jobs get them without awaiting. One that fails is tried again on use. */
  async prepare(onError: (error: unknown, name: string) => void): Promise<void> {
    for (const [name, { scope }] of this.#resources) {
      if (scope === 'worker') await (async () => this.use(name))().catch((error: unknown) => onError(error, name));
    }
  }

  use(name: string, users: string[] = []): unknown {
    const resource = this.#resources.get(name);
    if (!resource) {
      const cure = suggestion(String(name), this.#resources.keys()) || ' Define it with gush.resource().';
      throw new DefinitionError(`Unknown resource "${name}".${cure}`);
    }
    if (users.includes(name))
      throw new DefinitionError(`Resources depend on each other: ${[...users, name].join(' → ')}.`);
    if (resource.scope === 'worker' && this.#outer) {
      const value = this.#outer.use(name, users);
      return value instanceof Promise ? onlyAwaitable(value, name) : value;
    }
    if (resource.scope === 'job' && !this.#outer) {
      throw new DefinitionError(
        `The worker's resource ${users.at(-1)} cannot use ${name}, which lasts only for one job.`,
      );
    }
    if (!this.#values.has(name)) this.#make(name, resource, users);
    return this.#values.get(name);
  }

  async dispose(onError: (error: unknown) => void): Promise<void> {
    await Promise.allSettled(this.#values.values());
    this.#values.clear();
    for (const dispose of this.#disposals.splice(0).reverse()) await (async () => dispose())().catch(onError);
  }

  #make(name: string, { factory, dispose }: Resource, users: string[]): void {
    const keep = (value: unknown): unknown => {
      this.#values.set(name, value);
      if (dispose) this.#disposals.push(() => dispose(value));
      return value;
    };
    const made = factory({ use: async (other) => this.use(other, [...users, name]) as never });
    if (!(made instanceof Promise)) return void keep(made);
    const pending = made.then(keep);
    this.#values.set(name, pending);
    pending.catch(() => this.#values.delete(name));
  }
}
