import { expect, test } from 'vitest';
import { change, creation, heldLease, under } from '../../dist/contract/samples.js';
import { command, until } from '../support/redis-topologies.js';
import {
  exercise,
  failureOf,
  forThisTest,
  inProcess,
  nextDelivery,
  open,
  persist,
  server,
  startProxy,
} from './helpers.js';

const DELIVERY = { id: 'd', queue: 'q', priority: 0, leases: ['l'] };

test('a restart or a flushed script cache is survived, and subscribers are told', async () => {
  const redis = await server();
  const backend = await open(redis.url);
  const heard: (string | null)[] = [];
  await backend.store.subscribe((notice) => heard.push(notice));
  await exercise(backend, 'before');

  await redis.restart();
  await until(() => heard.includes(null));
  await exercise(backend, 'after');
  await command(redis, 'SCRIPT', 'FLUSH');
  await exercise(backend, 'flushed');
  expect(await backend.store.countFlows({})).toBe(3);
});

test('a call on a half-open socket times out as transient, and every connection is replaced', async () => {
  const proxy = await forThisTest(startProxy((await server()).port));
  const backend = await open(proxy.url);
  const heard: (string | null)[] = [];
  await backend.store.subscribe((notice) => heard.push(notice));
  const consumer = backend.queue.consume('q');
  await consumer.passOn();
  await consumer.wait();

  proxy.silenceOpenLinks();
  const delivery = consumer.wait().then(() => nextDelivery(consumer));
  const error = await failureOf(backend.store.now());
  expect(error).toMatchObject({
    transient: true,
    message: expect.stringContaining(`${proxy.port} (no answer in 5 s)`),
  });
  await persist(() => backend.queue.add([DELIVERY]));
  expect((await delivery).id).toBe('d');
  await until(() => heard.includes(null));
});

test('time for which the event loop was blocked does not count against a call', async () => {
  const { store } = await open((await server()).url);
  const call = store.countFlows({});
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 5200);
  expect(await call).toBe(0);
});

test('a write whose reply is lost fails as transient, and its repeat gets the answer', async () => {
  const proxy = await forThisTest(startProxy((await server()).port));
  const { store } = await open(proxy.url);
  await store.write([creation('f', { open: [heldLease()] })]);
  const write = change('f', { lease: under(1), count: [['join', 1]], tally: { 'total:q': 1 } });

  proxy.cutAfter = (sent) => sent.includes('join');
  expect(await failureOf(store.write([write]))).toMatchObject({ transient: true });
  proxy.cutAfter = () => false;
  expect(await persist(() => store.tally())).toEqual({ 'total:q': 1 });
  expect(await store.write([write])).toEqual([{ is: 'ok', counted: [1], granted: false }]);
  expect(await store.tally()).toEqual({ 'total:q': 1 });
});

test('a delivery whose take lost its reply comes back, however often', async () => {
  const proxy = await forThisTest(startProxy((await server()).port));
  const { queue } = await open(proxy.url, { lockDuration: 300 });
  await queue.add([DELIVERY]);
  const consumer = queue.consume('q');

  proxy.cutAfter = (sent) => sent.includes(':limiter');
  expect(await failureOf(consumer.take())).toMatchObject({ transient: true });
  proxy.cutAfter = () => false;
  const abandoned = await nextDelivery(consumer);
  await nextDelivery(consumer);
  const last = await nextDelivery(consumer);
  expect(last).toMatchObject({ id: 'd', leases: ['l'] });
  // The reconciler must not count on a taker, which may be dead.
  expect(await queue.has([DELIVERY])).toEqual([false]);
  await abandoned.finish([]);
  expect(await nextDelivery(consumer)).toMatchObject({ id: 'd' });
});

test('a consumer that closes hands on the wake-up that it took', async () => {
  const redis = await server();
  const { queue } = await open(redis.url);
  const markers = () => command(redis, 'ZCARD', 'gush:{test}:q:q:marker');
  const consumer = queue.consume('q');
  await queue.add([DELIVERY]);
  await consumer.wait();
  expect(await markers()).toBe(0);
  await consumer.close();
  await until(async () => (await markers()) === 1);
});

test('after its keys are wiped the queue says that a delivery is gone, and goes on working', async () => {
  const redis = await server();
  const backend = await open(redis.url);
  await backend.queue.add([DELIVERY, { ...DELIVERY, id: 'e' }]);
  const taken = await nextDelivery(backend.queue.consume('q'));
  await command(redis, 'DEL', ...(await command(redis, 'KEYS', 'gush:{test}:q:*')));
  expect(await backend.queue.has([DELIVERY, { id: 'e', queue: 'q' }])).toEqual([false, false]);
  await taken.finish(['l']);
  await exercise(backend);
});

test('closing while the server is down lets the process end, in silence', async () => {
  const redis = await server();
  const { stdout, stderr } = await inProcess(
    redis.url,
    `import { connect } from 'node:net';
     const { store, queue, close } = await open();
     await store.subscribe(() => {});
     const consumer = queue.consume('q');
     await consumer.passOn();
     await consumer.wait();
     const waiting = consumer.wait();
     connect(${redis.port}, '127.0.0.1').on('error', () => {}).resume().end('SHUTDOWN NOSAVE\\r\\n');
     await waiting;
     console.log(await consumer.take().catch((error) => error.message));
     void consumer.wait();
     await close();
     console.log(await store.now().catch((error) => error.message));`,
  );
  expect(stdout).toMatch(/^Cannot reach Redis at .*\nThe connection to Redis at .* is closed.\n$/);
  expect(stderr).toBe('');
});
