/** From the gem's jobs and edges to a blueprint. */
import { Outline } from '../engine/definition/outline.js';
import type { Site } from '../engine/definition/site.js';
import type { Blueprint, NewJob } from '../engine/definition/spec.js';
import { ValidationError } from '../engine/errors.js';
import type { RubyFlow, RubyJob } from './records.js';

/** An edge names one job, or a class. */
class Directory {
  readonly #named = new Map<string, RubyJob[]>();
  /** The job of a class that lists a given child, under the class and the name that it has for the child. */
  readonly #senders = new Map<string, RubyJob>();

  constructor(jobs: RubyJob[]) {
    for (const job of jobs) {
      for (const name of new Set([job.name, job.class])) {
        if (!this.#named.get(name)?.push(job)) this.#named.set(name, [job]);
      }
      for (const child of job.outgoing) this.#senders.set(`${job.class} ${child}`, job);
    }
  }

  all(name: string): RubyJob[] {
    return this.#named.get(name) ?? [];
  }

  /** Of several jobs of a class, the gem ties only one to the child, and only that one lists it. */
  parent(name: string, child: RubyJob): RubyJob {
    const parent = this.#senders.get(`${name} ${child.name}`) ?? this.all(name)[0];
    if (parent) return parent;
    throw new ValidationError(`Its job ${child.name} comes after ${name}, which is missing.`);
  }
}

/** A Redis hash has no order, so the order of declaration is pieced together from the edges and the list of classes. */
function inDeclaredOrder({ jobs, classes, mentions }: RubyFlow, directory: Directory): RubyJob[] {
  const ordered = new Set<RubyJob>();
  const add = (name: string): void => {
    const found = directory.all(name);
    if (found.length === 1) ordered.add(found[0]!);
  };
  const byName = jobs.toSorted((a, b) => (a.name < b.name ? -1 : 1));
  mentions.forEach(add);
  for (const job of byName) if (job.incoming.length === 0) ordered.add(job);
  for (const job of ordered) job.outgoing.forEach(add);
  for (const job of byName) ordered.add(job);
  const ranks = new Map(classes.map((name, rank) => [name, rank]));
  return [...ordered].sort((a, b) => (ranks.get(a.class) ?? ranks.size) - (ranks.get(b.class) ?? ranks.size));
}

/** Answers the gem's jobs too, each at the index that it has in the blueprint. */
export function blueprintOf(flow: RubyFlow, site: Site): { blueprint: Blueprint; jobs: RubyJob[] } {
  const directory = new Directory(flow.jobs);
  const jobs = inDeclaredOrder(flow, directory);
  const outline = new Outline(flow.class, site);
  const refs = new Map(
    jobs.map((job) => {
      const name = outline.nextName(job.class);
      const input = site.codec.encode({ params: job.params }, name, 'input');
      const made: NewJob = { name, class: job.class, queue: job.queue ?? site.queue, spec: { wait: job.wait }, input };
      return [job, { name, ref: outline.add(name, made) }];
    }),
  );
  for (const [job, { name, ref }] of refs) {
    for (const edge of job.incoming) {
      const parent = refs.get(directory.parent(edge, job))!;
      // One at a time: lists would be shared through hidden joins, which have no state in the gem.
      outline.place(ref, 'after', parent.ref);
      const { length } = directory.all(edge);
      if (length > 1) flow.notes.push(`${name} comes after one of ${length} jobs of ${edge}, here ${parent.name}.`);
    }
  }
  return { blueprint: outline.finish(undefined), jobs };
}
