import { execFileSync } from 'node:child_process';
import { mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import fc from 'fast-check';
import { encrypted, Gush, Job, json, msgpack, SerializationError, signed, UnreadableValueError, Workflow } from 'gush';
import { describe, expect, onTestFinished, test } from 'vitest';
import Database from 'better-sqlite3';
import { memoryGush, onEachBackend } from '../support/backends.ts';
import { startRedis } from '../support/redis.ts';

const [OLD, NEW] = ['an old secret of some length', 'a new secret of some length'];
const context = (place = 'here') => ({ place, what: 'The value', maxBytes: 1_000_000 });

class Echo extends Job<{ value: any }> {
  perform(): any {
    return this.params.value;
  }
}
class Leaky extends Job<{ word: string }, string> {
  perform() {
    this.log('SECRET-log');
    if (this.attempt === 1) throw new Error('SECRET-error', { cause: new Error('SECRET-cause') });
    return this.item === 'SECRET-item' ? 'SECRET-output' : this.skip('SECRET-reason');
  }
}
class Everything extends Workflow {
  configure(_argument: string) {
    const over = ['SECRET-item', 'SECRET-other'];
    const leaky = this.map(Leaky, { over, params: { word: 'SECRET-param' }, retries: 1, backoff: '0s' });
    return this.run(Echo, { params: { value: [leaky, this.gate('ok')] } });
  }
}

async function runEverything(gush: Gush) {
  await gush.worker();
  const flow = await gush.start(Everything, { args: ['SECRET-argument'], globals: { who: 'SECRET-global' } });
  await flow.approve('ok', { data: 'SECRET-data', reason: 'SECRET-why' });
  expect(await flow.result()).toEqual([['SECRET-output', null], 'SECRET-data']);
  expect(await flow.logs()).toHaveLength(4);
  await gush.close();
}

function tempFolder() {
  const folder = mkdtempSync(join(tmpdir(), 'gush-secrets-'));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

describe.each([
  ['encrypted', () => encrypted({ keys: [NEW] }), 0],
  ['json', json, 12],
])('with %s', (_name, serializer, expected) => {
  const secretsIn = (text: string) => new Set(text.match(/SECRET-[a-z]+/g)).size;

  test(`${expected} secrets reach Redis in the clear`, async () => {
    const server = await startRedis(['--appendonly', 'yes', '--appendfsync', 'always']);
    onTestFinished(() => server.stop());
    await runEverything(new Gush({ url: server.url, logger: 'silent', serializer: serializer() }));
    const folder = execFileSync('redis-cli', ['-p', `${server.port}`, '--raw', 'config', 'get', 'dir'])
      .toString()
      .split('\n')[1]!;
    const files = readdirSync(join(folder, 'appendonlydir')).map((name) => join(folder, 'appendonlydir', name));
    expect(secretsIn(files.map((file) => readFileSync(file, 'latin1')).join())).toBe(expected);
  });
});

onEachBackend((backend) => {
  test('msgpack under a signature and encryption keeps what JSON cannot', async () => {
    const serializer = encrypted({ keys: [NEW], serializer: signed({ keys: [OLD], serializer: msgpack() }) });
    const gush = backend.gush({ serializer });
    await gush.worker();
    const value = {
      at: new Date(5),
      bytes: Buffer.from([0, 255]),
      map: new Map([[1n << 80n, new Set([NaN])]]),
      nul: '\0',
    };
    expect(await (await gush.enqueue(Echo, { params: { value } })).result()).toEqual(value);
  });

  test.each([
    ['no key', undefined],
    ['the wrong key', encrypted({ keys: [NEW] })],
  ])('a worker with %s says so, and leaves the flow for one that has it', async (_name, serializer) => {
    const writer = backend.gush({ serializer: encrypted({ keys: [OLD] }) });
    const flow = await writer.enqueue(Echo, { params: { value: 7 } });
    const warnings: string[] = [];
    const logger = {
      debug() {},
      info() {},
      error() {},
      warn: (_facts: object, message: string) => void warnings.push(message),
    };
    const stranger = backend.gush({ serializer, logger }).register(Echo);
    await stranger.worker();
    await expect.poll(async () => (await flow.job('Echo')).reason, { timeout: 20_000 }).toContain('with the key');
    expect(warnings.join()).toMatch(/serializer that wrote it|Add that key/);
    const seen = await stranger.find(flow.id);
    expect(() => seen.args).toThrow(UnreadableValueError);
    const rotated = backend.gush({ serializer: encrypted({ keys: [NEW, OLD] }) }).register(Echo);
    await rotated.worker();
    const done = await (await rotated.find(flow.id)).wait();
    expect(await done.job('Echo')).toMatchObject({ output: 7, attempts: 1 });
  });
});

test.each([encrypted, signed])('params moved from another job fail it unrun (%o)', async (protect) => {
  class Pair extends Workflow {
    configure() {
      this.run(Echo, { name: 'small', params: { value: 1 } });
      this.run(Echo, { name: 'large', params: { value: 1000 }, retries: 3 });
    }
  }
  const path = join(tempFolder(), 'gush.db');
  const gush = memoryGush({ url: `sqlite:${path}`, serializer: protect({ keys: [NEW] }) });
  const flow = await gush.create(Pair);
  const db = new Database(path);
  const table = db.prepare("select name from sqlite_master where type = 'table' and name like '%job%'").pluck().get();
  db.exec(
    `update "${table as string}" set input = (select input from "${table as string}" where name = 'small') where name = 'large'`,
  );
  db.close();
  await gush.worker();
  await (await flow.start()).wait();
  expect(flow.error).toMatchObject({
    job: 'large',
    name: 'SerializationError',
    message: expect.stringContaining('tampered'),
  });
  expect((await flow.job('small')).output).toBe(1);
});

test.each([encrypted, signed])('no change of one character goes unnoticed (%o)', (protect) => {
  const serializer = protect({ keys: [NEW] });
  const stored = serializer.encode({ amount: 10 }, context());
  expect(serializer.decode(stored, context())).toEqual({ amount: 10 });
  expect(() => serializer.decode(stored, context('there'))).toThrow(SerializationError);
  for (let at = 0; at < stored.length; at++) {
    const changed = stored.slice(0, at) + (stored[at] === 'A' ? 'B' : 'A') + stored.slice(at + 1);
    expect(() => serializer.decode(changed, context())).toThrow(/tampered|lacks|does not trust/);
  }
});

test('a value that is remembered is still bound to its place, and reads the same once it is forgotten', () => {
  const serializer = encrypted({ keys: [NEW] });
  const stored = serializer.encode({ list: ['é🚀'] }, context());
  expect(() => serializer.decode(stored, context('there'))).toThrow(SerializationError);
  (serializer.decode(stored, context()) as { list: string[] }).list.pop();
  expect(serializer.decode(stored, context())).toEqual({ list: ['é🚀'] });
  for (let at = 0; at < 1000; at++) serializer.encode('x'.repeat(2000), context());
  expect(serializer.decode(stored, context())).toEqual({ list: ['é🚀'] });
});

test('msgpack gives back every value that it accepts', () => {
  const serializer = msgpack();
  const anything = fc.anything({
    withBigInt: true,
    withDate: true,
    withMap: true,
    withSet: true,
    key: fc.string().map((key) => `k${key}`),
  });
  fc.assert(
    fc.property(anything, (value) => {
      fc.pre(!fc.stringify(value).includes('-0'));
      expect(serializer.decode(serializer.encode(value, context()), context())).toEqual(value);
    }),
    { seed: 1, numRuns: 500 },
  );
});

test.each([
  [{ map: new Map([['k', () => 1]]) }, 'map[0][1] is a function'],
  [{ text: '\ud800' }, 'text is a text that it cannot hold'],
  [JSON.parse('{"__proto__": 1}'), 'under a key that it cannot hold'],
])('msgpack refuses %o', (value, message) => {
  expect(() => msgpack().encode(value, context())).toThrow(message);
});

test("a user's own serializer is used, and must give text", async () => {
  const hex = {
    encode: (value: unknown) => Buffer.from(JSON.stringify(value)).toString('hex'),
    decode: (text: string) => JSON.parse(Buffer.from(text, 'hex').toString()),
  };
  await runEverything(memoryGush({ serializer: hex }));
  const binary = memoryGush({ serializer: { ...hex, encode: () => 'a\0b' } });
  await expect(binary.enqueue(Echo, { params: { value: 1 } })).rejects.toThrow('Base64');
});

test('bad keys are refused without being printed', () => {
  expect(() => encrypted({ keys: [] })).toThrow('at least one secret');
  expect(() => encrypted({ keys: [undefined as never] })).toThrow('Key 0 of encrypted() is undefined');
  expect(() => signed({ keys: [NEW, 'hunter2'] })).toThrow(
    /^Key 1 of signed\(\) is not a secret of at least 16 bytes\. Make/,
  );
});
