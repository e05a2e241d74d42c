import { randomBytes } from 'node:crypto';

const prefix = `g${randomBytes(9).toString('hex')}`;
let issued = 0;

/** Never repeats, across processes too. Those of one process sort in the order made, which keeps ties first come. */
export function uniqueId(): string {
  const count = (issued++).toString(36);
  return prefix + count.length.toString(36) + count;
}
