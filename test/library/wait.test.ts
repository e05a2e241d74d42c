import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';
import { inspect } from 'node:util';
import { expect, onTestFinished, test } from 'vitest';
import { memoryGush, onEachBackend } from '../support/backends.ts';
import { Echo, eventually, Noop, recordingLogger, refused, Simple, working } from './helpers.ts';

onEachBackend((backend) => {
  test('wait hears of an end in another process, and returns for a flow that has ended', async () => {
    const client = backend.gush();
    const flow = await client.enqueue(Echo, { params: { n: 1 } });
    const stale = await client.find(flow.id);
    const results = Promise.all([flow.result(), flow.result()]);
    await backend.gush().register(Echo).worker();
    expect(await results).toEqual([{ n: 1 }, { n: 1 }]);
    expect((await stale.wait()).toJSON()).toEqual(flow.toJSON());
  });

  test('wait fails for a flow that is deleted meanwhile', async () => {
    const pending = await backend.gush().create(Simple, { args: [1] });
    const waiting = refused(pending.wait(), 'FlowNotFoundError', pending.id);
    await (await backend.gush().find(pending.id)).destroy();
    await waiting;
  });

  test('wait gives up at its timeout, on its signal, and on close', async () => {
    const gush = backend.gush();
    const flow = await gush.enqueue(Noop);
    await refused(flow.wait({ timeout: '20ms' }), 'WaitTimeoutError', 'still running after 20ms');
    await refused(flow.wait({ signal: AbortSignal.timeout(20) }), 'TimeoutError');
    const waiting = refused(flow.wait(), 'BackendError', 'closed');
    await gush.close();
    await waiting;
  });
});

test('wait goes on through a stop, unless told otherwise', async () => {
  const gush = memoryGush();
  const flow = await gush.enqueue(Noop);
  const [toTheEnd, toTheStop] = [
    (await gush.find(flow.id)).wait(),
    (await gush.find(flow.id)).wait({ orStopped: true }),
  ];
  await flow.stop();
  expect((await toTheStop).status).toBe('stopped');
  await gush.run(flow);
  expect((await toTheEnd).status).toBe('finished');
  await refused(flow.wait({ timeout: 5 as any }), 'ValidationError', 'a duration with a unit');
});

/** A line to the server that can be cut. */
async function lineTo(serverUrl: string) {
  const url = new URL(serverUrl);
  const port = Number(url.port);
  const sockets = new Set<Socket>();
  let isCut = false;
  const proxy = createServer((near) => {
    if (isCut) return void near.destroy();
    const far = connect(port, '127.0.0.1');
    for (const [from, to] of [
      [near, far],
      [far, near],
    ] as const) {
      sockets.add(from);
      from
        .on('error', () => {})
        .on('close', () => to.destroy())
        .pipe(to);
    }
  }).listen(0, '127.0.0.1');
  await once(proxy, 'listening');
  url.port = String((proxy.address() as AddressInfo).port);
  const cut = () => {
    isCut = true;
    for (const socket of sockets) socket.destroy();
  };
  onTestFinished(() => void (cut(), proxy.close()));
  return { url: url.href, address: url.host, cut, mend: () => (isCut = false) };
}

onEachBackend(
  (backend) => {
    test('wait returns for a flow that ends during a reconnect', async () => {
      const line = await lineTo(backend.url);
      const flow = await backend.gush({ url: line.url }).enqueue(Noop);
      const waiting = flow.wait();
      await refused(flow.wait({ timeout: '100ms' }), 'WaitTimeoutError');
      line.cut();
      await (await (await working(backend.gush().register(Noop))).find(flow.id)).wait();
      line.mend();
      expect((await waiting).status).toBe('finished');
    });

    test('an unreachable backend is named without its password, and a worker keeps trying', async () => {
      const line = await lineTo(backend.url);
      line.cut();
      const url = Object.assign(new URL(line.url), { password: 'hunter2' }).href;
      const error = await backend
        .gush({ url })
        .enqueue(Noop)
        .catch((thrown) => thrown);
      expect(error).toMatchObject({ name: 'BackendError', message: expect.stringContaining(line.address) });
      expect(inspect(error, { depth: 9 })).not.toContain('hunter2');

      const logger = recordingLogger();
      const gush = backend.gush({ url: line.url, logger }).register(Noop);
      const worker = await gush.worker();
      await eventually(() => expect(JSON.stringify(logger.lines)).toContain(line.address));
      expect(worker.isUp).toBe(false);
      line.mend();
      expect((await (await backend.gush().enqueue(Noop)).wait()).status).toBe('finished');
    });
  },
  ['redis', 'postgres'],
);
