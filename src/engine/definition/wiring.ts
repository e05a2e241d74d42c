import { DefinitionError } from '../errors.js';

/** Past this many edges between a group and its dependents, they meet in a hidden join instead. */
const MOST_EDGES = 256;
const LONGEST_CYCLE_SHOWN = 20;

/**
 * The edges of a graph being built. A vertex is a job (0, 1, …) or a group (-1, -2, …), which stands for the vertices
 * that lead to it: the end of a block, or all jobs of a class.
 */
export class Wiring {
  readonly #jobs: number[][] = [];
  readonly #groups: number[][] = [];
  /** The jobs and joins that each group comes down to. */
  readonly #members: number[][] = [];

  addJob(): number {
    return this.#jobs.push([]) - 1;
  }

  addGroup(sources: number[] = []): number {
    return -this.#groups.push(sources);
  }

  link(from: number, to: number): void {
    // Most jobs have one parent, and a push takes room for seventeen.
    if (to >= 0 && this.#jobs[to]!.length === 0) this.#jobs[to] = [from];
    else this.#sources(to).push(from);
  }

  /** Only after `resolve`. */
  members(vertex: number): number[] {
    return vertex < 0 ? this.#members[~vertex]! : [vertex];
  }

  /** Each job's parents, then each added join's. Refuses a cycle. */
  resolve(nameOf: (job: number) => string): number[][] {
    const dependents = this.#groups.map(() => 0);
    for (const lists of [this.#jobs, this.#groups]) {
      for (const sources of lists) for (const source of sources) if (source < 0) dependents[~source]!++;
    }
    const joins: number[][] = [];
    for (const vertex of this.#sorted(nameOf)) {
      if (vertex >= 0) continue;
      const members = this.#flatten(this.#sources(vertex));
      const uses = dependents[~vertex]!;
      const needsJoin = members.length > 1 && uses > 1 && members.length * uses > MOST_EDGES;
      this.#members[~vertex] = needsJoin ? [this.#jobs.length + joins.push(members) - 1] : members;
    }
    return this.#jobs.map((sources) => this.#flatten(sources)).concat(joins);
  }

  #sources(vertex: number): number[] {
    return vertex < 0 ? this.#groups[~vertex]! : this.#jobs[vertex]!;
  }

  #flatten(sources: number[]): number[] {
    if (sources.length <= 1) return sources.length === 0 ? sources : this.members(sources[0]!);
    const members = new Set<number>();
    for (const source of sources) {
      if (source >= 0) members.add(source);
      else for (const member of this.members(source)) members.add(member);
    }
    return [...members];
  }

  /** Every vertex after its sources. Depth first with its own stack, since chains may be a million long. */
  #sorted(nameOf: (job: number) => string): number[] {
    const [ON_PATH, DONE] = [1, 2];
    const offset = this.#groups.length;
    const marks = new Uint8Array(offset + this.#jobs.length);
    const sorted: number[] = [];
    const path: number[] = [];
    const progress: number[] = [];
    const enter = (vertex: number): void => {
      const mark = marks[vertex + offset];
      if (mark === ON_PATH) throw cycleError(path.slice(path.indexOf(vertex)), nameOf);
      if (mark === DONE) return;
      marks[vertex + offset] = ON_PATH;
      path.push(vertex);
      progress.push(0);
    };
    for (let count = 0; count < marks.length; count++) {
      enter(count < this.#jobs.length ? count : ~(count - this.#jobs.length));
      while (path.length > 0) {
        const source = this.#sources(path[path.length - 1]!)[progress[progress.length - 1]!++];
        if (source !== undefined) {
          enter(source);
          continue;
        }
        progress.pop();
        const vertex = path.pop()!;
        marks[vertex + offset] = DONE;
        sorted.push(vertex);
      }
    }
    return sorted;
  }
}

function cycleError(againstEdges: number[], nameOf: (job: number) => string): DefinitionError {
  const [first = 'a block', ...rest] = againstEdges.filter((vertex) => vertex >= 0).map(nameOf);
  const names = [first, ...rest.reverse()];
  if (names.length > LONGEST_CYCLE_SHOWN)
    names.splice(LONGEST_CYCLE_SHOWN - 1, names.length - LONGEST_CYCLE_SHOWN, '…');
  return new DefinitionError(`The jobs form a cycle: ${[...names, first].join(' → ')}. Remove one after or before.`);
}
