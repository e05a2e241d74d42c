import { mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { inspect } from 'node:util';
import { Gush, Job } from 'gush';
import { expect, onTestFinished, test, vi } from 'vitest';
import { eventually } from '../library/helpers.ts';
import { memoryGush, onEachBackend } from '../support/backends.ts';
import { newSecret, startReceiver as start } from '../support/receiver.ts';

const startReceiver = (answer: Parameters<typeof start>[0] = () => 204) => start(answer, onTestFinished);

class Pay extends Job<{ card?: string }> {
  perform() {
    return this.params.card;
  }
}

async function failedDelivery(gush: Gush) {
  await eventually(async () => expect(await gush.count({ name: 'gush.Webhook', status: 'failed' })).toBe(1));
  return (await gush.list({ status: 'failed' }))[0]!;
}

onEachBackend((backend) => {
  test('sends the chosen events, signed, without values, and keeps nothing', async () => {
    const receiver = await startReceiver();
    const gush = backend.gush({ webhooks: [{ ...receiver.target, events: ['job.succeeded', 'flow.finished'] }] });
    await gush.worker();
    const flow = await gush.enqueue(Pay, { params: { card: 'card-4242' } });
    await eventually(() => expect(receiver.requests).toHaveLength(2));
    const about = { id: flow.id, name: 'Pay', status: 'finished' };
    expect(receiver.events().toSorted((a, b) => a.type.localeCompare(b.type))).toMatchObject([
      { type: 'flow.finished', timestamp: expect.stringMatching(/^\d{4}-.*Z$/), data: { flow: about } },
      { type: 'job.succeeded', data: { flow: about, job: { name: 'Pay', state: 'succeeded', attempt: 1 } } },
    ]);
    expect(() => receiver.events(newSecret())).toThrow(/signature/);
    expect(JSON.stringify(receiver.requests)).not.toContain('card-4242');
    await eventually(async () =>
      expect(await gush.runtime.connection.store((store) => store.leasesOf([flow.id]))).toEqual([]),
    );
    expect(await gush.count()).toBe(1);
  });

  test('an event outlives its process and its flow', async () => {
    const receiver = await startReceiver();
    const producer = backend.gush({ webhooks: [receiver.target] });
    const flow = await producer.enqueue(Pay);
    await flow.cancel();
    await flow.destroy();
    await producer.close();
    await backend.gush().worker();
    await backend.gush({ webhooks: [receiver.target] }).worker();
    await eventually(() => expect(receiver.events()).toMatchObject([{ type: 'flow.cancelled' }]));
  });

  test('retries under one id, and forgets a delivery that got through', async () => {
    const receiver = await startReceiver(() => (receiver.requests.length < 3 ? 503 : 200));
    const gush = backend.gush({ webhooks: [{ ...receiver.target, backoff: '5ms' }] });
    await gush.worker();
    await gush.enqueue(Pay);
    await eventually(() => expect(receiver.events()).toHaveLength(3));
    expect(new Set(receiver.requests.map(({ headers, body }) => headers['webhook-id'] + body)).size).toBe(1);
    await eventually(async () => expect(await gush.count()).toBe(1));
  });

  test('a delivery that keeps failing is a failed job, which can be retried', async () => {
    let status = 500;
    const receiver = await startReceiver(() => status);
    const gush = backend.gush({ webhooks: [{ ...receiver.target, retries: 2, backoff: '5ms' }] });
    await gush.worker();
    const flow = await gush.enqueue(Pay);
    const delivery = await failedDelivery(gush);
    expect(await delivery.jobs()).toMatchObject([
      { attempts: 3, label: `flow.finished of Pay ${flow.id}`, error: { message: 'webhooks[0] answered 500.' } },
    ]);
    expect(receiver.requests).toHaveLength(3);
    expect((await flow.reload()).status).toBe('finished');
    status = 200;
    await delivery.retry();
    expect((await delivery.wait()).status).toBe('finished');
    expect(receiver.events().map(({ data }) => data.flow.id)).toEqual(Array(4).fill(flow.id));
  });
});

test('a target that hangs takes no slot, on a first try or a later one, and is sent no duplicate', async () => {
  const refusing = await startReceiver(() => (refusing.requests.length === 1 ? 500 : undefined));
  const hanging = await startReceiver(() => {});
  const webhooks = [refusing, hanging].map(({ target }) => ({ ...target, timeout: '1h', backoff: '1ms' }));
  const gush = memoryGush({ webhooks, lockDuration: '200ms' });
  await gush.worker({ concurrency: 1 });
  await gush.enqueue(Pay);
  await eventually(() => expect([refusing.requests.length, hanging.requests.length]).toEqual([2, 1]));
  expect(await (await gush.enqueue(Pay, { params: { card: 'next' }, wait: '400ms' })).result()).toBe('next');
  await eventually(() => expect(hanging.requests).toHaveLength(2));
});

test('a delivery that a closing worker cuts short is made by the next', async () => {
  const receiver = await startReceiver(() => (receiver.requests.length === 1 ? undefined : 200));
  const gush = memoryGush({ webhooks: [{ ...receiver.target, timeout: '1h' }] });
  const worker = await gush.worker();
  await gush.enqueue(Pay);
  await eventually(() => expect(receiver.requests).toHaveLength(1));
  await worker.close();
  await gush.worker();
  await eventually(() => expect(receiver.requests).toHaveLength(2));
  expect(receiver.requests[1]!.headers['webhook-id']).toBe(receiver.requests[0]!.headers['webhook-id']);
});

test('two workers that both fail a first try leave one delivery, and no complaint', async () => {
  const receiver = await startReceiver(() => 500);
  const logger = { debug() {}, info() {}, warn: vi.fn(), error: vi.fn() };
  const gush = memoryGush({ webhooks: [receiver.target], logger });
  const stopRacing = gush.use({
    async createFlow({ id, name }) {
      if (name !== 'gush.Webhook') return;
      stopRacing();
      const params = { event: { type: 'flow.finished', flow: {} }, failure: 'in other words' };
      await gush.enqueue(name, { id, params, wait: '1h' });
    },
  });
  await gush.worker();
  const flow = await gush.enqueue(Pay);
  await eventually(async () => expect(await gush.count({ name: 'gush.Webhook' })).toBe(1));
  await eventually(async () =>
    expect(await gush.runtime.connection.store((store) => store.leasesOf([flow.id]))).toEqual([]),
  );
  expect(receiver.requests).toHaveLength(1);
  expect(logger.warn).not.toHaveBeenCalled();
});

test('a burst is delivered in full', async () => {
  const receiver = await startReceiver();
  const gush = memoryGush({ webhooks: [{ ...receiver.target, events: ['flow.created'] }] });
  await gush.enqueueMany(
    Pay,
    Array.from({ length: 250 }, () => ({})),
  );
  await gush.worker();
  await eventually(() => expect(receiver.requests).toHaveLength(250));
  expect(new Set(receiver.events().map(({ data }) => data.flow.id)).size).toBe(250);
  await eventually(async () => expect(await gush.count()).toBe(250));
});

test('run() delivers the end of its flow, signed with every secret', async () => {
  const receiver = await startReceiver();
  const secret = [newSecret(), newSecret()];
  const gush = memoryGush({ webhooks: [{ ...receiver.target, secret, events: ['*'] }], shutdownGrace: '10s' });
  await gush.run(await gush.enqueue(Pay));
  for (const key of secret) expect(receiver.events(key).map(({ type }) => type)).toContain('flow.finished');
});

test.for([
  ['a redirect', /answered 307, and redirects are not followed/],
  ['silence', /did not answer within 300ms/],
  ['a dropped connection', /could not be reached \(ECONNRESET\)/],
] as const)('%s fails a delivery, and neither address nor secret is stored or printed', async ([fault, message]) => {
  const elsewhere = await startReceiver();
  const receiver = await startReceiver((_, response) => {
    if (fault === 'a redirect') response.writeHead(307, { location: elsewhere.target.url }).end('private reply');
    if (fault === 'a dropped connection') response.destroy();
  });
  const folder = mkdtempSync(join(tmpdir(), 'gush-webhooks-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const log = vi.fn();
  const gush = memoryGush({
    url: `sqlite:${join(folder, 'gush.db')}`,
    logger: { debug: log, info: log, warn: log, error: log },
    webhooks: [{ ...receiver.target, retries: 1, backoff: '1ms', timeout: fault === 'silence' ? '300ms' : '1m' }],
  });
  await gush.worker();
  await gush.enqueue(Pay);
  expect((await failedDelivery(gush)).error?.message).toMatch(message);
  expect(elsewhere.requests).toEqual([]);
  const stored = readdirSync(folder).map((file) => readFileSync(join(folder, file), 'latin1'));
  const all = [...stored, JSON.stringify(log.mock.calls), inspect(gush, { depth: 10 })].join();
  expect(all).toContain('gush.Webhook');
  for (const part of [receiver.target.secret.slice(6), 'private-token', '127.0.0.1', 'private reply'])
    expect(all.includes(part), part).toBe(false);
});

test.for([
  [{ url: 'ftp://user:hunter2@127.0.0.1' }, /url of webhooks\[0\] must be an http/],
  [{ secret: 'hunter2!' }, /secret of webhooks\[0\] must be "whsec_"/],
  [{ secret: undefined }, /secret of webhooks\[0\]/],
  [{ events: ['flow.finshed'] }, /Did you mean "flow.finished"/],
  [{ events: ['worker.started'] }, /An event of webhooks\[0\] cannot be/],
  [{ events: [] }, /is empty/],
  [{ timeout: 5 }, /timeout of webhooks\[0\]/],
  [{ event: [] }, /Did you mean "events"/],
] as const)('refuses %j without quoting a secret', ([bad, message]) => {
  const make = () =>
    new Gush({ webhooks: [{ url: 'http://127.0.0.1:1/hunter2', secret: newSecret(), ...bad } as never] });
  expect(make).toThrow(message);
  expect(make).not.toThrow(/hunter2/);
});
