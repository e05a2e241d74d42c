import { DefinitionError } from '../errors.js';
import { refuse } from '../values/check.js';
import { append, toRanges } from '../values/ranges.js';
import { suggestion } from '../values/suggest.js';
import { type AnyClass, isRunnableClass, storedName } from './classes.js';
import { isRef, type Path, Ref } from './ref.js';
import { type Site, tooManyJobs } from './site.js';
import type { Blueprint, NewJob, Source } from './spec.js';
import { Wiring } from './wiring.js';

type Side = 'after' | 'before';

/** Shorter lists of neighbours are not worth sharing. */
const SHARED_LIST = 8;

/** The jobs of a graph and how they are connected. Names and classes resolve at the end, so they may come later. */
export class Outline {
  readonly jobs: NewJob[] = [];
  readonly wiring = new Wiring();
  readonly #title: string;
  readonly #site: Site;
  readonly #byName = new Map<string, number>();
  readonly #byClass = new Map<AnyClass, number[]>();
  readonly #uses = new Map<string, number>();
  readonly #links: { ref: Ref; side: Side; neighbours: unknown }[] = [];
  readonly #pipes: { job: number; from: Ref | AnyClass; path: Path }[] = [];
  readonly #classGroups = { after: new Map<AnyClass, number>(), before: new Map<AnyClass, number>() };
  #lastList: { items: unknown[]; ref?: Ref } | undefined;

  constructor(title: string, site: Site) {
    this.#title = title;
    this.#site = site;
  }

  /** `Fetch`, then `Fetch-2`, passing over names that are taken. */
  nextName(base: string): string {
    const stem = base.includes('/') ? base.replaceAll('/', '.') : base;
    let count = this.#uses.get(stem) ?? 0;
    let name;
    do name = ++count === 1 ? stem : `${stem}-${count}`;
    while (this.#byName.has(name));
    this.#uses.set(stem, count);
    return name;
  }

  add(name: string, job: NewJob, runnable?: AnyClass): Ref {
    if (this.jobs.length >= this.#site.maxJobs) throw tooManyJobs(this.#title, this.#site.maxJobs);
    if (this.#byName.has(name)) {
      throw new DefinitionError(`Two jobs of ${this.#title} are named "${name}". Give each its own name.`);
    }
    const index = this.wiring.addJob();
    this.jobs.push(job);
    this.#byName.set(name, index);
    if (runnable) {
      const siblings = this.#byClass.get(runnable);
      if (siblings) siblings.push(index);
      else this.#byClass.set(runnable, [index]);
    }
    return new Ref(this, index, index);
  }

  place(ref: Ref, side: Side, neighbours: unknown): void {
    if (neighbours === undefined) return;
    const snapshot = Array.isArray(neighbours) ? this.#snapshot(neighbours, ref, side) : neighbours;
    this.#links.push({ ref, side, neighbours: snapshot });
  }

  pipe(ref: Ref, from: Ref | AnyClass, path: Path): void {
    this.place(ref, 'after', from);
    this.#pipes.push({ job: ref.entry, from, path });
  }

  finish(returned: unknown): Blueprint {
    for (const { ref, side, neighbours } of this.#links) {
      if (!Array.isArray(neighbours)) this.#connect(ref, side, neighbours);
      else for (const neighbour of neighbours) this.#connect(ref, side, neighbour);
    }
    const parents = this.wiring.resolve((index) => this.jobs[index]!.name);
    for (let index = this.jobs.length; index < parents.length; index++) {
      this.jobs.push({ name: '', class: '', queue: '', spec: { kind: 'join' }, input: '' });
    }
    parents.forEach((list, index) => {
      if (list.length > 0) this.jobs[index]!.spec.parents = toRanges(list);
      for (const parent of list) {
        const { spec } = this.jobs[parent]!;
        spec.children = append(spec.children, index);
      }
    });
    for (const { job, from, path } of this.#pipes) {
      const { name, spec } = this.jobs[job]!;
      (spec.pipes ??= []).push({ ...this.#source(from, name, job), path });
    }
    const result = isRef(returned) ? this.#source(returned, `What ${this.#title} returns`) : undefined;
    return { jobs: this.jobs, result };
  }

  /** The user may change the array later. One that many jobs come after becomes a group, to be wired once. */
  #snapshot(items: unknown[], ref: Ref, side: Side): unknown {
    if (side === 'before' || items.length <= SHARED_LIST || !items.every(isRef)) return [...items];
    const last = this.#lastList;
    if (last?.items.length !== items.length || !items.every((item, at) => item === last.items[at])) {
      this.#lastList = { items: [...items] };
      return this.#lastList.items;
    }
    if (!last.ref) {
      const group = this.wiring.addGroup(items.map((item) => this.#own(item, this.#nameOf(ref)).exit));
      last.ref = new Ref(this, group, group);
    }
    return last.ref;
  }

  #connect(ref: Ref, side: Side, neighbour: unknown): void {
    for (const vertex of this.#vertices(ref, side, neighbour)) {
      if (side === 'after') this.wiring.link(vertex, ref.entry);
      else this.wiring.link(ref.exit, vertex);
    }
  }

  #vertices(ref: Ref, side: Side, neighbour: unknown): number[] {
    const name = this.#nameOf(ref);
    if (isRef(neighbour)) return [this.#own(neighbour, name)[side === 'after' ? 'exit' : 'entry']];
    if (typeof neighbour === 'string') {
      const index = this.#byName.get(neighbour);
      if (index !== undefined) return [index];
      throw new DefinitionError(
        `${name} runs ${side} "${neighbour}", but ${this.#title} has no such job.${suggestion(neighbour, this.#byName.keys())}`,
      );
    }
    if (!isRunnableClass(neighbour))
      return refuse(`${side} of ${name}`, "a reference, a class or a job's name", neighbour);
    const members = this.#byClass.get(neighbour) ?? [];
    const isMember = this.jobs[ref.entry]?.class === storedName(neighbour);
    const others = isMember ? members.filter((index) => index !== ref.entry) : members;
    if (others.length === 0) {
      throw new DefinitionError(
        `${name} runs ${side} ${storedName(neighbour)}, but ${this.#title} has no ${isMember ? 'other ' : ''}job of that class. Add one with this.run().`,
      );
    }
    return isMember || others.length === 1 ? others : [this.#classGroup(neighbour, side, members)];
  }

  #classGroup(runnable: AnyClass, side: Side, members: number[]): number {
    let group = this.#classGroups[side].get(runnable);
    if (group !== undefined) return group;
    group = this.wiring.addGroup(side === 'after' ? members : []);
    if (side === 'before') for (const member of members) this.wiring.link(group, member);
    this.#classGroups[side].set(runnable, group);
    return group;
  }

  #source(from: Ref | AnyClass, user: string, self?: number): Source {
    if (isRef(from)) return { jobs: toRanges(this.wiring.members(this.#own(from, user).exit)), pick: from.picked };
    const members = this.#byClass.get(from)!.filter((index) => index !== self);
    if (members.length === 1) return { jobs: toRanges(members) };
    throw new DefinitionError(
      `${user} maps over ${storedName(from)}, but ${this.#title} has ${members.length} such jobs. Pass the reference of one.`,
    );
  }

  #own(ref: Ref, user: string): Ref {
    if (ref.owner === this) return ref;
    throw new DefinitionError(`${user} uses a reference from another flow. Use one that this configure() made.`);
  }

  #nameOf(ref: Ref): string {
    return this.jobs[ref.entry]?.name ?? `A block of ${this.#title}`;
  }
}
