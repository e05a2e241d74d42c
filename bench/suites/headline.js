import { compare } from '../compare.js';

const WORKLOADS = [
  { label: 'chain of 1,000', shape: 'chain' },
  { label: 'fan of 10,000', shape: 'fan' },
  { label: '2,000 diamonds', shape: 'diamond', count: 2000 },
  { label: 'one diamond, idle', shape: 'diamond', isLatency: true },
];

export default (backend, settings) => compare('Headline', backend, WORKLOADS, settings);
