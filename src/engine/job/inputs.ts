import { type AnyClass, isRunnableClass, storedName } from '../definition/classes.js';
import type { Payload, Result } from '../definition/job.js';
import type { JobInput } from '../definition/spec.js';
import { OutputError } from '../errors.js';
import type { Parents } from '../rules/assignment.js';
import type { Node } from '../rules/model.js';
import { localName } from '../rules/sources.js';
import { refuse } from '../values/check.js';
import type { Codec } from '../values/serializer.js';
import { suggestion } from '../values/suggest.js';

const NAMES_SHOWN = 4;

/** A job's view of its parents. */
export class Inputs {
  readonly #job: string;
  readonly #parents: Parents;
  readonly #codec: Codec;
  #payloads: Payload[] | undefined;
  /** Built on the first look-up by name, so that asking for each of many parents stays linear. */
  #byName: Map<string, Node> | undefined;
  #outputs: Map<Node, unknown> | undefined;

  constructor(job: string, parents: Parents, codec: Codec) {
    this.#job = job;
    this.#parents = parents;
    this.#codec = codec;
  }

  get payloads(): Payload[] {
    return (this.#payloads ??= this.#parents.nodes.map((node) => this.#payloadOf(node)));
  }

  outputOf(parent: AnyClass | string, isRequired: boolean): unknown {
    const matches = this.#matching(parent);
    const [node] = matches;
    if (!node) {
      if (isRequired) throw this.#notAParent(parent);
      return undefined;
    }
    if (matches.length > 1) {
      const names = matches.slice(0, NAMES_SHOWN).map(({ name }) => localName(name));
      throw new OutputError(
        `${this.#job} has ${matches.length} parents of class ${node.class} (${names.join(', ')}${matches.length > NAMES_SHOWN ? ', …' : ''}), so outputOf is ambiguous. Pass a name, or use outputsOf.`,
      );
    }
    if (node.spec.kind === 'map')
      throw new OutputError(`${node.name} is mapped, so it has an output for each item. Use outputsOf.`);
    if (node.state !== 'succeeded') {
      if (!isRequired) return undefined;
      throw new OutputError(
        `${node.name} did not succeed (it is ${node.state}), so it has no output. Use tryOutputOf or payloads.`,
      );
    }
    this.#outputs ??= new Map();
    if (!this.#outputs.has(node)) this.#outputs.set(node, this.#codec.output(node));
    return this.#outputs.get(node);
  }

  /** No parent of a class is an empty list, since a loop that adds such parents may have run no times. */
  resultsOf(parent: AnyClass | string): Result[] {
    const matches = this.#matching(parent);
    if (matches.length === 0 && typeof parent === 'string') throw this.#notAParent(parent);
    const nodes = matches.flatMap((node) =>
      node.spec.kind === 'map' ? (this.#parents.items?.get(node.index) ?? []) : node,
    );
    const codec = this.#codec;
    return nodes.map((node) => {
      const item =
        node.spec.item === undefined ? undefined : codec.decode<JobInput>(node.input, node.name, 'input').item;
      return Object.assign(this.#payloadOf(node), { item });
    });
  }

  #payloadOf(node: Node): Payload {
    const { name, state, record } = node;
    return {
      id: name,
      class: node.class,
      output: this.#codec.output(node),
      state,
      error: this.#codec.error(record.error, name),
    };
  }

  #matching(parent: AnyClass | string): Node[] {
    const { nodes } = this.#parents;
    if (typeof parent === 'string') {
      this.#byName ??= new Map(
        nodes.flatMap((node) => [[localName(node.name), node] as const, [node.name, node] as const]),
      );
      const named = this.#byName.get(parent);
      return named ? [named] : [];
    }
    if (!isRunnableClass(parent)) refuse(`The parent that ${this.#job} asks for`, "a class or a job's name", parent);
    const stored = storedName(parent);
    return nodes.filter((node) => node.class === stored);
  }

  #notAParent(parent: AnyClass | string): OutputError {
    const name = typeof parent === 'string' ? parent : storedName(parent);
    const names = this.#parents.nodes.map((node) => localName(node.name));
    return new OutputError(
      `${name} is not a parent of ${this.#job}. Add it to the job's after.${suggestion(name, names)}`,
    );
  }
}
