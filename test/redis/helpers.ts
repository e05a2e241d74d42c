import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';
import { promisify } from 'node:util';
import { expect, onTestFinished } from 'vitest';
import { openBackend } from '../../dist/backends/open.js';
import { claimOf, creation, jobsOf, leaseOf } from '../../dist/contract/samples.js';
import type { Backend, BackendOptions, Consumer, Taken, Target } from '../../dist/engine/backend.js';
import { startRedis } from '../support/redis.js';
import { until } from '../support/redis-topologies.js';

type Place = string | Record<string, unknown>;

const OPTIONS = { namespace: 'test', lockDuration: 15_000, poolSize: 1 };

function targetOf(place: Place): Target {
  return typeof place === 'string' ? { kind: 'redis', url: place } : { kind: 'redis', connection: place };
}

/** Whatever `starting` gives is stopped when the test ends. */
export async function forThisTest<T extends { stop(): Promise<void> }>(starting: Promise<T>): Promise<T> {
  const started = await starting;
  onTestFinished(() => started.stop());
  return started;
}

export function server(...args: string[]) {
  return forThisTest(startRedis(args));
}

export async function open(place: Place, options: Partial<BackendOptions> = {}): Promise<Backend> {
  const backend = await openBackend(targetOf(place), { ...OPTIONS, ...options });
  onTestFinished(() => backend.close());
  return backend;
}

export function failureOf(call: Promise<unknown>): Promise<any> {
  return call.then(
    () => expect.unreachable('The call succeeded.'),
    (error: unknown) => error,
  );
}

/** Repeats a call that fails as transient, as the engine does. */
export async function persist<T>(call: () => Promise<T>): Promise<T> {
  let result!: T;
  await until(async () => {
    try {
      result = await call();
      return true;
    } catch (error: any) {
      if (!error.transient) throw error;
      return false;
    }
  });
  return result;
}

export async function nextDelivery(consumer: Consumer): Promise<Taken> {
  for (;;) {
    const taken = await persist(() => consumer.take());
    if (taken) return taken;
    await consumer.wait();
  }
}

/** Takes one flow through the store, the queue and the notices. */
export async function exercise({ store, queue }: Backend, flow = 'f', queueName = 'q'): Promise<void> {
  const heard: (string | null)[] = [];
  await persist(() => store.subscribe((notice) => heard.push(notice)));
  const consumer = queue.consume(queueName);
  const delivery = nextDelivery(consumer);
  const lease = leaseOf(`${flow}-lease`, { queue: queueName, delivery: flow });
  await persist(() => store.write([creation(flow, { insert: jobsOf(2), open: [lease] })]));
  await persist(() => queue.add([{ id: flow, queue: queueName, priority: 0, leases: [lease.id] }]));
  const taken = await delivery;
  const [claimed] = await store.claim([claimOf(taken.leases[0]!, taken.id)]);
  expect(claimed).toMatchObject({ flow: { id: flow }, jobs: jobsOf(2) });
  await taken.finish([]);
  await until(async () => {
    await store.publish(flow);
    return heard.includes(flow);
  });
  await consumer.close();
}

/** Runs code in a process of its own, where `open()` gives the backend. Rejects unless the process ends by itself. */
export function inProcess(place: Place, code: string, env: NodeJS.ProcessEnv = {}) {
  const script = `
    import { openBackend } from ${JSON.stringify(new URL('../../dist/backends/open.js', import.meta.url).href)};
    const open = () => openBackend(${JSON.stringify(targetOf(place))}, ${JSON.stringify(OPTIONS)});
    ${code}`;
  const options = { env: { ...process.env, ...env }, timeout: 45_000 };
  return promisify(execFile)(process.execPath, ['--input-type=module', '-e', script], options);
}

/** A proxy whose links can be made to swallow data while they stay open. */
export async function startProxy(port: number) {
  const links = new Set<{ sockets: Socket[]; mute: boolean }>();
  const proxy = {
    url: '',
    port: 0,
    /** Swallows all replies on new links. */
    silent: false,
    /** Sees what a client sends; true lets it through, and cuts the link in place of the reply. */
    cutAfter: (_sent: string) => false,
    silenceOpenLinks: () => links.forEach((link) => (link.mute = true)),
    async stop() {
      for (const { sockets } of links) sockets.forEach((socket) => socket.destroy());
      await once(listener.close(), 'close');
    },
  };
  const listener = createServer((client) => {
    const upstream = connect(port, '127.0.0.1');
    const link = { sockets: [client, upstream], mute: proxy.silent };
    let doomed = false;
    links.add(link);
    client.on('data', (data) => {
      doomed ||= proxy.cutAfter(data.toString());
      upstream.write(data);
    });
    upstream.on('data', (data) => (doomed ? client.destroy() : link.mute || client.write(data)));
    for (const socket of link.sockets) {
      socket.on('error', () => {}).on('close', () => link.sockets.forEach((other) => other.destroy()));
    }
  }).listen(0, '127.0.0.1');
  await once(listener, 'listening');
  proxy.port = (listener.address() as AddressInfo).port;
  proxy.url = `redis://127.0.0.1:${proxy.port}`;
  return proxy;
}
