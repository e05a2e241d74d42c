/** What a plan should come to, worked out one job at a time from the table of outcomes. */
import type { When } from 'gush';
import { digest, type Fate, type Step } from './plans.ts';

interface Ended {
  state: 'succeeded' | 'failed' | 'skipped' | 'blocked';
  output: unknown;
}

interface Modelled extends Ended {
  name: string;
  optional: boolean;
}

const ended = (state: Ended['state'], output: unknown = null): Ended => ({ state, output });
const counts = (job: Modelled) => job.state === 'failed' && !job.optional;

function verdict(when: When, parents: Modelled[]) {
  const hasFailure = parents.some((parent) => counts(parent) || parent.state === 'blocked');
  const succeeded = parents.filter((parent) => parent.state === 'succeeded').length;
  if (when === 'always') return 'run';
  if (when === 'failed') return hasFailure || parents.some(({ state }) => state === 'failed') ? 'run' : 'skipped';
  if (when === 'any' && succeeded > 0) return 'run';
  if (hasFailure) return 'blocked';
  return when === 'noneFailed' || succeeded === parents.length ? 'run' : 'skipped';
}

function valueOf(jobs: Modelled[]) {
  if (jobs.length <= 1) return jobs[0]?.output ?? null;
  return Object.fromEntries(jobs.map(({ name, output }) => [name.split('/').at(-1), output]));
}

function perform(name: string, fate: Fate, piped: unknown, parents: Modelled[]) {
  if (fate === 'fail') return ended('failed');
  if (fate === 'skip' || fate === 'decline') return ended('skipped');
  const inputs = parents.map((parent) => [parent.name, parent.state, parent.output]);
  return ended('succeeded', digest(name, piped, inputs));
}

export function model(plan: Step[]) {
  const all: Record<string, Ended> = {};

  function map(name: string, step: Step, size: number, run: (name: string, at: number) => Ended) {
    const items = Array.from({ length: size }, (_, at) => (all[`${name}/${at}`] = run(`${name}/${at}`, at)));
    const failures = step.optional ? 0 : items.filter(({ state }) => state === 'failed').length;
    const outputs = items.map(({ output }) => output);
    return failures > (step.tolerate ?? 0) ? ended('failed') : ended('succeeded', outputs);
  }

  function workflow(steps: Step[], prefix: string): Ended {
    const jobs: Modelled[] = [];
    const hasChild = new Set<Modelled>();
    const add = (name: string, when: When, optional: boolean, parents: Modelled[], run: () => Ended) => {
      const judged = verdict(when, parents);
      const job = { name, optional, ...(all[name] = judged === 'run' ? run() : ended(judged)) };
      for (const parent of parents) hasChild.add(parent);
      jobs.push(job);
      return job;
    };

    const exits: Modelled[][] = [];
    for (const step of steps) {
      const { kind, fate, when, optional, parts, inner } = step;
      const name = `${prefix}s${exits.length}`;
      const parents = [...new Set(step.after.flatMap((at) => exits[at]!))];
      const piped = step.piped ? valueOf(exits[step.after[0]!]!) : null;
      const part = (at: number, rule: When, after: Modelled[]) =>
        add(`${name}-${at}`, rule, optional, after, () => perform(`${name}-${at}`, parts[at]!, null, after));
      const one = (run: () => Ended, isOptional = optional) => [add(name, when, isOptional, parents, run)];
      const decided = () =>
        fate === 'succeed' || fate === 'flake'
          ? ended('succeeded', 'yes')
          : ended(fate === 'fail' ? 'failed' : 'skipped');
      const item = (itemName: string, at: number) => perform(itemName, parts[at]!, piped, parents);
      const kinds = {
        job: () => one(() => perform(name, fate, piped, parents)),
        task: () => kinds.job(),
        gate: () => [add(`${name}-${fate}`, when, optional, parents, decided)],
        workflow: () => one(() => workflow(inner, `${name}/`)),
        expand: () => kinds.workflow(),
        map: () => one(() => map(name, step, parts.length, item), false),
        workflows: () => one(() => map(name, step, 2, (itemName) => workflow(inner, `${itemName}/`)), false),
        sequential: () => parts.reduce((last, _, at) => [part(at, at === 0 ? when : 'succeeded', last)], parents),
        concurrent: () => (parts.length === 0 ? parents : parts.map((_, at) => part(at, when, parents))),
      };
      exits.push(kinds[kind]());
    }
    return jobs.some(counts) ? ended('failed') : ended('succeeded', valueOf(jobs.filter((job) => !hasChild.has(job))));
  }

  const { state, output } = workflow(plan, '');
  return { status: state === 'failed' ? 'failed' : 'finished', output, jobs: all };
}
