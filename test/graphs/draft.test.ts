import { expect, test } from 'vitest';
import { Draft } from '../../dist/engine/rules/draft.js';

test('a write that is answered late does not bring back its copy of a job that has moved on', () => {
  const node = (index: number, state: string): any => ({ index, state, class: 'Ok', queue: 'gush', record: {} });
  const nodes = new Map([0, 1].map((index) => [index, node(index, 'pending')]));
  const draft = new Draft({ flow: { id: 'flow' }, nodes } as any, 0);
  for (const known of nodes.values()) draft.edit(known).state = 'enqueued';
  draft.seal();
  nodes.set(1, node(1, 'waiting'));
  const told = [];
  draft.tell({ put: (each) => told.push(each) });
  expect(told).toEqual([node(0, 'enqueued')]);
});

test("an output that is read after its job was edited reaches the draft's copy", () => {
  const read: any = { index: 0, state: 'succeeded', record: {} };
  const nodes = new Map([[0, read]]);
  const draft = new Draft({ flow: { id: 'flow' }, nodes } as any, 0);
  draft.edit(read).record.cause = 7;
  expect(draft.need(0, 'output')).toBeUndefined();
  nodes.set(0, { ...read, output: '1' });
  expect(draft.need(0, 'output')).toMatchObject({ output: '1', record: { cause: 7 } });
});
