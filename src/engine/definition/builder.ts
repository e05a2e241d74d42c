import { DefinitionError } from '../errors.js';
import * as check from '../values/check.js';
import { type AnyClass, isJobClass, isRunnableClass, storedName } from './classes.js';
import { EXTERNAL_BEHAVIOUR, EXTERNAL_OPTIONS, parseExternal } from './external.js';
import { parseMap } from './map.js';
import { handDown, inheritedOptions, JOB_OPTIONS, parseBehaviour } from './options.js';
import { Outline } from './outline.js';
import { type FoundRef, isRef, type Path, Ref, takeRefs } from './ref.js';
import { consult, hasOwnSay, review } from './review.js';
import { checkPerform, type Site, situate, tooManyJobs } from './site.js';
import { type Behaviour, type Blueprint, type JobInput, type JobSpec, type NewJob, withoutOmitted } from './spec.js';

const BLOCK_OPTIONS = [...JOB_OPTIONS, 'after', 'before'];
const STEP_OPTIONS = [...BLOCK_OPTIONS, 'name'];
const MAP_OPTIONS = [...STEP_OPTIONS, 'over', 'concurrency', 'tolerate', 'key'];
const OPTIONS = {
  job: [...STEP_OPTIONS, 'params'],
  task: [...STEP_OPTIONS, 'args'],
  workflow: [...STEP_OPTIONS, 'args'],
  gate: ['after', 'before', 'when', 'optional', 'timeout', 'onTimeout', 'onReject'],
  jobMap: [...MAP_OPTIONS, 'params'],
  workflowMap: MAP_OPTIONS,
};

type Options = Record<string, unknown>;

interface Block {
  kind: 'sequential' | 'concurrent';
  /** The vertex that the next thing in the block comes after. */
  tail: number;
  exit: number;
  defaults: Behaviour;
  /** Passed to the jobs that the block begins with. */
  when: Behaviour['when'];
}

/** Turns the calls that `configure` makes into a blueprint. */
export class Builder {
  readonly #title: string;
  readonly #site: Site;
  readonly #workflow: AnyClass;
  readonly #outline: Outline;
  readonly #blocks: Block[] = [];
  /** The parts of adding a job that may be asynchronous: schemas, creation middleware and `instantiate`. */
  readonly #pending: (() => Promise<void>)[] = [];
  readonly #jobs: NewJob[] = [];
  readonly #handlers: NewJob[] = [];

  constructor(workflow: AnyClass, site: Site) {
    this.#title = storedName(workflow);
    this.#workflow = workflow;
    this.#site = site;
    this.#outline = new Outline(this.#title, site);
  }

  run(runnable: unknown, given: unknown = {}): Ref {
    const what = this.#use(runnable, 'run');
    const stored = storedName(what);
    const isJob = isJobClass(what);
    const known = isJob ? OPTIONS.job : OPTIONS.workflow;
    const options = check.checkOptions(given, known, stored);
    const name = this.#name(options, stored);
    const spec: JobSpec = this.#behaviour(name, options, known, what);
    if (isJob) return this.#add(name, stored, spec, options, { params: this.#params(name, options) }, what);
    spec.kind = 'workflow';
    handDown(spec);
    return this.#add(name, stored, spec, options, { args: argsOf(name, options) }, what);
  }

  map(runnable: unknown, given: unknown = {}): Ref {
    const what = this.#use(runnable, 'map');
    const stored = storedName(what);
    const isJob = isJobClass(what);
    const known = isJob ? OPTIONS.jobMap : OPTIONS.workflowMap;
    const options = check.checkOptions(given, known, `the map of ${stored}`);
    const name = this.#name(options, stored);
    const { when, ...behaviour } = this.#behaviour(name, options, known, what);
    if (!isJob) handDown(behaviour);
    const map = parseMap(options, name, isJob ? 'job' : 'workflow', behaviour);
    const spec: JobSpec = { kind: 'map', map, when, queue: behaviour.queue, priority: behaviour.priority };
    const input: JobInput = isJob ? { params: this.#params(name, options) } : {};
    const { over } = options;
    if (Array.isArray(over) && over.length > this.#site.maxJobs) throw tooManyJobs(name, this.#site.maxJobs);
    if (Array.isArray(over) && !over.some(isRef))
      map.items = this.#site.codec.encode(over, this.#site.prefix + name, 'items');
    else if (Array.isArray(over) || isRef(over)) input.over = over;
    else if (!isRunnableClass(over)) check.refuse(`over of ${name}`, 'an array, a reference or a class', over);
    const ref = this.#add(name, stored, spec, options, input, what);
    if (isRunnableClass(over)) this.#outline.pipe(ref, over, ['over']);
    return ref;
  }

  gate(given: unknown, givenOptions: unknown = {}): Ref {
    const name = this.#name({ name: given ?? null }, '');
    const options = check.checkOptions(givenOptions, OPTIONS.gate, `the gate ${name}`);
    const { onTimeout = 'fail', onReject = 'fail' } = options;
    const spec: JobSpec = this.#behaviour(name, options, ['optional']);
    spec.kind = 'gate';
    spec.gate = {
      onTimeout: check.checkChoice(onTimeout, `onTimeout of ${name}`, ['approve', 'fail']),
      onReject: check.checkChoice(onReject, `onReject of ${name}`, ['skip', 'fail']),
    };
    if (options.onTimeout !== undefined && spec.timeout === undefined) {
      throw new DefinitionError(`The gate ${name} has onTimeout but no timeout. Give it one.`);
    }
    return this.#add(name, 'Gate', spec, options, {});
  }

  task(fn: unknown, given: unknown = {}): Ref {
    const method = typeof fn === 'function' ? fn.name : '';
    if (!method || (this.#workflow.prototype as Options)[method] !== fn) {
      check.refuse(`A task of ${this.#title}`, 'one of its methods, as in this.task(this.send)', fn);
    }
    const options = check.checkOptions(given, OPTIONS.task, `the task ${method}`);
    const name = this.#name(options, method);
    const spec: JobSpec = this.#behaviour(name, options, OPTIONS.task);
    spec.kind = 'task';
    spec.task = { workflow: this.#title, method };
    const args = argsOf(name, options);
    return this.#add(name, `${this.#title}#${method}`, spec, options, { args });
  }

  external(given: unknown): Ref {
    const what = `an external step of ${this.#title}`;
    const options = check.checkOptions(given, EXTERNAL_OPTIONS, what);
    const external = parseExternal(options, what);
    const name = this.#name({ name: options.as }, external.name.replaceAll('/', '%2F'));
    const behaviour = this.#behaviour(name, { ...options, queue: undefined }, EXTERNAL_BEHAVIOUR);
    const spec: JobSpec = { ...behaviour, kind: 'external', external };
    return this.#add(name, 'External', spec, options, { params: { data: options.data } });
  }

  block(kind: Block['kind'], declare: () => unknown, given: unknown = {}): Ref {
    const what = `a ${kind} block of ${this.#title}`;
    const options = check.checkOptions(given, BLOCK_OPTIONS, what);
    const { when, ...defaults } = parseBehaviour(options, what, this.#site.mention);
    const { wiring } = this.#outline;
    const ref = new Ref(this.#outline, wiring.addGroup(), wiring.addGroup());
    const outer = this.#blocks.at(-1);
    const block: Block = {
      kind,
      tail: ref.entry,
      exit: ref.exit,
      defaults: { ...outer?.defaults, ...defaults },
      when: when ?? outer?.when,
    };
    const jobsBefore = this.#outline.jobs.length;
    this.#blocks.push(block);
    const returned = check.checkFunction(declare, `The body of ${what}`)();
    this.#blocks.pop();
    if (returned instanceof Promise) {
      returned.catch(() => {});
      throw new DefinitionError(`The body of ${what} is async. Await what it needs before the block.`);
    }
    const isEmpty = this.#outline.jobs.length === jobsBefore;
    if (kind === 'sequential' || isEmpty) wiring.link(block.tail, ref.exit);
    this.#place(ref, options, isEmpty);
    return ref;
  }

  async finish(returned: unknown): Promise<Blueprint> {
    for (const complete of this.#pending) await complete();
    for (const job of this.#jobs) this.#complete(job);
    const blueprint = this.#outline.finish(returned);
    const root = this.#handlers.find((job) => !job.spec.parents);
    if (root) throw new DefinitionError(`${root.name} has a when, but no parent to judge it on. Give it an after.`);
    return blueprint;
  }

  #use(runnable: unknown, verb: string): AnyClass {
    if (!isRunnableClass(runnable)) {
      return check.refuse(`What ${this.#title} passes to ${verb}()`, 'a Job or Workflow class', runnable);
    }
    if (isJobClass(runnable) && !this.#site.instantiate) checkPerform(runnable, runnable.name);
    this.#site.mention(runnable);
    return runnable;
  }

  #name(options: Options, base: string): string {
    if (options.name === undefined) return this.#outline.nextName(base);
    const name = check.checkName(options.name, `The name of a job of ${this.#title}`);
    if (name.includes('/'))
      throw new DefinitionError(`The name "${name}" holds a "/", which marks nested jobs. Remove it.`);
    return name;
  }

  #behaviour(name: string, options: Options, known: string[], runnable?: AnyClass): Behaviour {
    const { mention } = this.#site;
    const behaviour =
      isJobClass(runnable) && 'options' in runnable ? parseBehaviour(inheritedOptions(runnable), name, mention) : {};
    const block = this.#blocks.at(-1);
    if (block) {
      for (const option in block.defaults) {
        if (known.includes(option)) (behaviour as Options)[option] = block.defaults[option as keyof Behaviour];
      }
      if (block.when) behaviour.when = block.when;
    }
    return parseBehaviour(options, name, mention, behaviour);
  }

  #params(name: string, options: Options): Options | undefined {
    const own = options.params === undefined ? undefined : check.checkObject(options.params, `params of ${name}`);
    const { params } = this.#site;
    return params && Object.hasOwn(params, name) ? { ...own, ...params[name] } : own;
  }

  #add(name: string, stored: string, spec: JobSpec, options: Options, given: JobInput, runnable?: AnyClass): Ref {
    const job: NewJob = { name: this.#site.prefix + name, class: stored, queue: '', spec, input: '' };
    const ref = this.#outline.add(name, job, runnable);
    this.#place(ref, options, false);
    const refs: FoundRef[] = [];
    const input = given.params || given.args || given.over ? takeRefs(given, refs, this.#site.maxPayload) : undefined;
    for (const { ref: from, path } of refs) this.#outline.pipe(ref, from, path);
    // Encoding now, not at the end, keeps each job's values as they were when a loop reuses an object.
    if (input) job.input = this.#site.codec.encode(input, job.name, 'input');
    if (isJobClass(runnable)) {
      const site = this.#site;
      if (site.review || 'params' in runnable)
        this.#pending.push(() => review(job, runnable, inParams(refs), runnable === this.#workflow, site));
      if (!spec.map && hasOwnSay(runnable)) this.#pending.push(() => consult(job, runnable, inParams(refs), site));
    }
    this.#jobs.push(job);
    return ref;
  }

  #complete(job: NewJob): void {
    situate(job, this.#site);
    if (job.spec.when === 'succeeded') job.spec.when = undefined;
    if (job.spec.when) this.#handlers.push(job);
  }

  #place(ref: Ref, { after, before }: Options, isEmpty: boolean): void {
    const block = this.#blocks.at(-1);
    if (block) {
      const { wiring } = this.#outline;
      wiring.link(block.tail, ref.entry);
      if (block.kind === 'sequential') block.tail = ref.exit;
      else if (!isEmpty) wiring.link(ref.exit, block.exit);
      if (block.kind === 'sequential' && !isEmpty) block.when = undefined;
    }
    this.#outline.place(ref, 'after', after);
    this.#outline.place(ref, 'before', before);
  }
}

const argsOf = (name: string, { args }: Options): unknown[] => withoutOmitted(check.checkArguments(args ?? [], name));

const inParams = (refs: FoundRef[]): Path[] =>
  refs.flatMap(({ path: [part, ...path] }) => (part === 'params' ? [path] : []));
