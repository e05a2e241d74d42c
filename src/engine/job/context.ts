import { createHash } from 'node:crypto';
import { format } from 'node:util';
import type { AnyClass } from '../definition/classes.js';
import type { Directive, ExecOptions, ExecResult, JobContext, Payload, Result } from '../definition/job.js';
import { defineAt } from '../definition/ref.js';
import type { JobInput } from '../definition/spec.js';
import type { WorkflowClass } from '../definition/workflow.js';
import { DefinitionError } from '../errors.js';
import type { Assignment } from '../rules/assignment.js';
import { valueOf } from '../rules/sources.js';
import type { ResourceScope } from '../runtime/resources.js';
import { checkFraction, checkOptions } from '../values/check.js';
import { type Duration, parseDuration } from '../values/duration.js';
import { mergeProperties } from '../values/properties.js';
import type { Codec } from '../values/serializer.js';
import { Inputs } from './inputs.js';

/** What a running job reports to, and hears from: the worker's attempt, or a line to it from an isolated process. */
export interface Host {
  readonly signal: AbortSignal;
  log(text: string): void;
  progress(fraction: number): void;
  /** All of the job's properties, as JSON. */
  properties(json: string): void;
  label(text: string): void;
  /** Lets another job use this one's slot meanwhile. Only a worker has slots. */
  withoutSlot?<T>(wait: () => Promise<T>): Promise<T>;
}

export type Order =
  | { is: 'skip'; reason: string | undefined }
  | { is: 'snooze'; delay: number }
  | { is: 'expand'; workflow: WorkflowClass; args: unknown };

/** The engine's side of one attempt of a job. Values are decoded when first asked for. */
export class Context implements JobContext {
  /** What `skip`, `snooze` and `expand` have made; `perform` must return one of them. */
  orders: Order[] | undefined;
  /** Set by `output(value)`. */
  given: { value: unknown } | undefined;
  /** The attempt's own resources, once it uses any. */
  resources: ResourceScope | undefined;
  readonly #assignment: Assignment;
  readonly #codec: Codec;
  readonly #host: Host;
  readonly #workerResources: ResourceScope;
  #input: JobInput | undefined;
  #globals: Record<string, unknown> | undefined;
  #params: Record<string, unknown> | undefined;
  #inputs: Inputs | undefined;
  #properties: string | undefined;

  constructor(assignment: Assignment, codec: Codec, host: Host, workerResources: ResourceScope) {
    this.#assignment = assignment;
    this.#codec = codec;
    this.#host = host;
    this.#workerResources = workerResources;
  }

  /** The job's own input, with the outputs of other jobs piped in. */
  get input(): JobInput {
    if (this.#input) return this.#input;
    const { source, piped, shared } = this.#assignment;
    const input = source.input === '' ? {} : this.#codec.decode<JobInput>(source.input, source.name, 'input');
    source.spec.pipes?.forEach(({ path, pick }, at) =>
      defineAt(input, path, { value: valueOf(piped[at]!, pick, this.#codec) }),
    );
    if (shared) input.params = this.#codec.decode(shared.params, shared.map, 'item params');
    return (this.#input = input);
  }

  get globals(): Record<string, unknown> {
    return (this.#globals ??= this.#codec.globals(this.#assignment.flow.input));
  }

  get params(): Record<string, unknown> {
    return this.#params ?? this.decodeParams();
  }

  decodeParams(): Record<string, unknown> {
    return (this.#params = { ...this.globals, ...this.input.params });
  }

  get name(): string {
    return this.#assignment.node.name;
  }

  get workflowId(): string {
    return this.#assignment.flow.id;
  }

  get item(): unknown {
    return this.input.item;
  }

  get index(): number | undefined {
    return this.#assignment.source.spec.item;
  }

  get attempt(): number {
    return this.#assignment.node.record.attempts!;
  }

  get signal(): AbortSignal {
    return this.#host.signal;
  }

  get idempotencyKey(): string {
    const { flow, node } = this.#assignment;
    return createHash('sha256')
      .update(`${flow.uid}:${node.record.generation ?? 0}:${node.name}`)
      .digest('hex')
      .slice(0, 32);
  }

  get payloads(): Payload[] {
    return this.#parents.payloads;
  }

  outputOf(parent: AnyClass | string, isRequired: boolean): unknown {
    return this.#parents.outputOf(parent, isRequired);
  }

  resultsOf(parent: AnyClass | string): Result[] {
    return this.#parents.resultsOf(parent);
  }

  output(value: unknown): void {
    this.given = { value };
  }

  skip(reason?: string): Directive {
    return this.#order({ is: 'skip', reason: reason === undefined ? undefined : format(reason).slice(0, 1000) });
  }

  snooze(delay: Duration): Directive {
    return this.#order({ is: 'snooze', delay: parseDuration(delay, `The snooze of ${this.name}`) });
  }

  expand(workflow: WorkflowClass, options: unknown = {}): Directive {
    if (this.#assignment.node.spec.kind === 'undo')
      throw new DefinitionError(`${this.name} is an undo, and cannot expand.`);
    const { args = [] } = checkOptions(options, ['args'], `expand() of ${this.name}`);
    return this.#order({ is: 'expand', workflow, args });
  }

  log(...parts: unknown[]): void {
    this.#host.log(format(...parts));
  }

  progress(fraction: number): void {
    this.#host.progress(checkFraction(fraction, `The progress of ${this.name}`));
  }

  setProperties(properties: Record<string, unknown>): void {
    const old = this.#properties ?? this.#assignment.node.record.properties;
    this.#host.properties((this.#properties = mergeProperties(old, properties, this.name)));
  }

  use(name: string): unknown {
    return (this.resources ??= this.#workerResources.inner()).use(name);
  }

  async exec(command: string, args: readonly string[], options: ExecOptions): Promise<ExecResult> {
    const { exec } = await import('./exec.js');
    return exec(command, args, options, this.#host);
  }

  withoutSlot<T>(wait: () => Promise<T>): Promise<T> {
    return this.#host.withoutSlot?.(wait) ?? wait();
  }

  get #parents(): Inputs {
    return (this.#inputs ??= new Inputs(this.name, this.#assignment.parents, this.#codec));
  }

  #order(order: Order): Directive {
    (this.orders ??= []).push(order);
    return order as unknown as Directive;
  }
}
