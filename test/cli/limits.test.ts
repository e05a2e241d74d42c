/** Input far past each stated limit is refused in words, with a heap that could not hold all of it. */
import { request } from 'node:http';
import { Readable } from 'node:stream';
import { expect, test } from 'vitest';
import { shop } from './shop.ts';

const SMALL_HEAP = { NODE_OPTIONS: '--max-old-space-size=512' };
const LONG = 'a://'.repeat(25_000);

const EXCESSIVE = `
const nested = (depth, wrap) => Array(depth).fill(0).reduce(wrap, 'leaf');
const VALUES = {
  deep: () => nested(100_000, (inner) => [inner]),
  doubling: () => nested(40, (inner) => [inner, inner]),
  texts: () => Array(5000).fill('x'.repeat(1e6)),
  keys: () => Array(5000).fill({ ['k'.repeat(1e6)]: 1 }),
};
export class Give extends Job { perform() { return VALUES[this.params.kind](); } }
export class Note extends Job { perform() { this.setProperties({ value: VALUES[this.params.kind]() }); } }
export class List extends Job { perform() { return Array(2e6).fill(0); } }
export class Params extends Workflow { configure(kind) { this.run(Nop, { params: { value: VALUES[kind]() } }); } }
export class Output extends Workflow { configure(kind) { this.run(Give, { params: { kind } }); } }
export class Properties extends Workflow { configure(kind) { this.run(Note, { params: { kind } }); } }
export class Endless extends Workflow { configure() { for (let at = 0; ; at++) this.run(Nop, { params: { at } }); } }
export class Mapped extends Workflow { configure() { this.map(Nop, { over: this.run(List) }); } }
export class Recursive extends Workflow { configure() { this.run(Recursive); } }
export class Named extends Workflow { configure() { this.run(Nop, { name: 'n'.repeat(1e8) }); } }
`;

test.for<[string, RegExp, string?]>([
  ['create Endless', /past maxJobs/],
  ['run Mapped', /past maxJobs/],
  ['run Recursive', /more than 32 deep/],
  ['create Params deep', /more than 1000 deep/],
  ['create Params doubling', /larger than maxPayload/],
  ['create Params keys', /larger than maxPayload/],
  ['run Output texts', /larger than maxPayload/],
  ['run Properties doubling', /larger than 65536 bytes/],
  ['create Named', /1 to 500 characters/],
  ['create Say --id LONG', /1 to 500 characters/],
  ['list LONG', /must be whole numbers/],
  ['create Say --ttl 999999d', /at most 100 years/],
  ['create Say --args-file /dev/zero', /over maxPayload/],
  ['create Say --args-file -', /more than 1000 deep/, '['.repeat(1e5) + ']'.repeat(1e5)],
  ['create Say --args-file -', /arguments/, JSON.stringify(Array(1e6).fill(0))],
])('$0 is refused with $1', async ([line, message, input = '']) => {
  const args = line.replace('LONG', LONG).split(' ');
  const { code, stdout, stderr } = await shop(EXCESSIVE, SMALL_HEAP).run(args, { input });
  expect([1, 2]).toContain(code);
  expect(stdout + stderr).toMatch(message);
  expect(stderr.length).toBeLessThan(20_000);
});

test('the HTTP API refuses a body that has no end', async () => {
  const dashboard = shop('', SMALL_HEAP).start(['dashboard', '--port', '0', '--json']);
  await dashboard.until('}\n');
  const { url, token } = JSON.parse(dashboard.printed.stdout);
  const headers = { authorization: `Bearer ${token}`, 'content-type': 'application/json' };
  const post = request(new URL('api/flows', url), { method: 'POST', headers });
  const spaces = new Readable({ read: () => void setImmediate(() => spaces.push(Buffer.alloc(65_536, ' '))) });
  spaces.pipe(post);
  const status = await new Promise((resolve, reject) => {
    post.on('response', ({ statusCode }) => resolve(statusCode)).on('error', reject);
  });
  post.destroy();
  expect(status).toBe(413);
});
