import { Graph } from '../graph.js';
import type { Node } from '../rules/model.js';
import { prepare, type Recipe } from '../runtime/create.js';
import type { Runtime } from '../runtime/runtime.js';
import { sizeOf } from '../values/ranges.js';
import { Family } from './describe.js';

export async function previewGraph(runtime: Runtime, recipe: Recipe): Promise<Graph> {
  const { jobs } = await (await prepare(runtime, recipe)).build();
  const nodes = jobs.map(({ label, ...job }, index): Node => ({
    ...job,
    index,
    state: 'pending',
    record: { label },
    parentCount: sizeOf(job.spec.parents),
  }));
  const family = new Family(nodes);
  const visible = nodes.filter((node) => node.class !== '');
  return new Graph(
    recipe.name,
    null,
    visible.map((node) => Object.assign(family.outline(node), { state: null })),
  );
}
