import { compare } from '../compare.js';
import { CONCURRENCY } from '../harness.js';
import { idealMakespan, shape } from '../shapes.js';

const overIdeal = (name) => (time) =>
  `ideal + ${Math.round((100 * time) / idealMakespan(shape(name), CONCURRENCY) - 100)}%`;
// DBOS runs a workflow's steps in the process that started it.
const apart = (workers) => ({ workers, without: ['dbos'] });

const WORKLOADS = [
  { label: 'random layers, 5,001 jobs on three queues', shape: 'layered', queues: ['a', 'b', 'c'] },
  { label: 'binary tree of 8,191', shape: 'tree' },
  { label: '200 diamonds with 100 KB outputs', shape: 'heavy', count: 200 },
  { label: 'fan of 5,000, a tenth retrying once', shape: 'flaky' },
  { label: 'fan of 10,000 jobs of 20 ms', shape: 'slow', note: overIdeal('slow') },
  { label: 'fan of 15,000 jobs of 1 to 100 ms', shape: 'mixed', note: overIdeal('mixed') },
  { label: '10,000 single jobs', shape: 'single', count: 10_000, without: ['dbos'] },
  ...[1, 2, 4].map((workers) => ({
    label: `2,000 diamonds, ${workers} apart`,
    shape: 'diamond',
    count: 2000,
    ...apart(workers),
  })),
  { label: 'fan of 10,000, 2 apart', shape: 'fan', ...apart(2) },
  { label: 'one diamond, idle, 1 apart', shape: 'diamond', isLatency: true, ...apart(1) },
  { label: 'chain of 200, 1 ms delay', shape: 'chain:200', isDelayed: true },
  { label: '2,000 diamonds, 1 ms delay', shape: 'diamond', count: 2000, isDelayed: true },
];

export default (backend, settings) => compare('Breadth', backend, WORKLOADS, settings);
