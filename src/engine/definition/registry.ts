import { DefinitionError, UnknownClassError } from '../errors.js';
import { refuse } from '../values/check.js';
import { suggestion } from '../values/suggest.js';
import { type AnyClass, isJobClass, isRunnableClass, isWorkflowClass, storedName } from './classes.js';
import type { JobClass } from './job.js';
import type { WorkflowClass } from './workflow.js';

/** The classes that this process can run, by stored name. */
export class Registry {
  readonly #classes = new Map<string, AnyClass>();

  /** Takes a class, or every class among an array's items or a module's exports. */
  register(source: unknown): void {
    if (isRunnableClass(source)) return this.add(source);
    if (typeof source !== 'object' || source === null) {
      refuse('What register() is given', 'a Job class, a Workflow class or a module', source);
    }
    for (const value of Object.values(source)) {
      const isNamespace = Object.prototype.toString.call(value) === '[object Module]';
      if (isRunnableClass(value) || isNamespace) this.register(value);
    }
  }

  add(runnable: AnyClass): void {
    const name = storedName(runnable);
    const known = this.#classes.get(name);
    if (known === runnable) return;
    if (known) {
      throw new DefinitionError(`Two classes are stored as "${name}". Rename one, or give it its own static storedAs.`);
    }
    this.#classes.set(name, runnable);
  }

  get(name: string): AnyClass | undefined {
    return this.#classes.get(name);
  }

  get names(): string[] {
    return [...this.#classes.keys()];
  }

  get workflows(): WorkflowClass[] {
    return [...this.#classes.values()].filter(isWorkflowClass);
  }

  get jobs(): JobClass[] {
    return [...this.#classes.values()].filter(isJobClass);
  }

  workflow(given: unknown): WorkflowClass {
    return this.#find(given, 'Workflow', isWorkflowClass);
  }

  job(given: unknown): JobClass {
    return this.#find(given, 'Job', isJobClass);
  }

  #find<T extends AnyClass>(given: unknown, kind: string, fits: (value: unknown) => value is T): T {
    const found = typeof given === 'string' ? this.#classes.get(given) : given;
    if (fits(found)) return found;
    if (isRunnableClass(found)) {
      const cure = isJobClass(found) ? 'Use enqueue for a single job.' : 'Use create or start for a workflow.';
      throw new DefinitionError(`${storedName(found)} is not a ${kind}. ${cure}`);
    }
    if (typeof given !== 'string') return refuse(`The ${kind.toLowerCase()}`, `a ${kind} class or its name`, given);
    const names = [...this.#classes].filter(([, runnable]) => fits(runnable)).map(([name]) => name);
    const cure = suggestion(given, names) || ' Export it from the Gushfile, or pass it to gush.register().';
    throw new UnknownClassError(`Unknown ${kind.toLowerCase()} "${given}".${cure}`);
  }
}
