/**
 * These hold for a queue of its own and for one that is a view of the store's leases. So they keep to the engine's
 * protocol: open leases before adding their delivery, and claim them before finishing it.
 */
import assert from 'node:assert/strict';
import type { Backend, Consumer, Delivery, Taken } from '../engine/backend.js';
import { apply, type Cases, same } from './rig.js';
import { claimOf, leaseOf, range, unguarded } from './samples.js';

type Parts = Pick<Backend, 'store' | 'queue'>;

export function deliveryOf(id: string, changes: Partial<Delivery> = {}): Delivery {
  return { id, queue: 'q', priority: 0, leases: [`${id}-lease`], ...changes };
}

export async function offer({ store, queue }: Parts, ...deliveries: Delivery[]): Promise<void> {
  const open = deliveries.flatMap(({ id, leases, ...place }) =>
    leases.map((lease) => leaseOf(lease, { ...place, delivery: id })),
  );
  await apply(store, unguarded('f', { open }));
  await queue.add(deliveries);
}

/** Claims all but `rest` of a delivery's leases, and finishes it. */
async function settle({ store }: Parts, taken: Taken, rest: string[] = []): Promise<void> {
  await store.claim(taken.leases.filter((id) => !rest.includes(id)).map((id) => claimOf(id, taken.id)));
  await taken.finish(rest);
}

async function drain(parts: Parts, consumer: Consumer): Promise<string[]> {
  const ids: string[] = [];
  for (let taken = await consumer.take(); taken; taken = await consumer.take()) {
    ids.push(taken.id);
    await settle(parts, taken);
    assert(ids.length < 10_000, 'Finished deliveries keep coming back.');
  }
  return ids;
}

async function take(consumer: Consumer): Promise<Taken> {
  const taken = await consumer.take();
  assert(taken, 'No delivery was waiting.');
  return taken;
}

/** As a worker does: wake-ups may be spurious. */
async function receive(consumer: Consumer): Promise<Taken> {
  for (let round = 0; round < 20; round++) {
    await consumer.wait();
    const taken = await consumer.take();
    if (taken) return taken;
  }
  assert.fail('No delivery arrived.');
}

export const queueCases: Cases = {
  async 'a delivery arrives with its leases, and is there until it is finished'(rig) {
    const delivery = deliveryOf('d', { leases: ['z', 'a', 'm'] });
    const consumer = rig.queue.consume('q');
    assert.equal(await consumer.take(), null);
    await offer(rig, delivery);
    assert.deepEqual(await rig.queue.has([deliveryOf('missing'), delivery]), [false, true]);
    const taken = await take(consumer);
    same([taken.id, taken.leases], ['d', delivery.leases]);
    assert.equal(await consumer.take(), null);
    await settle(rig, taken);
    assert.deepEqual(await rig.queue.has([delivery]), [false]);
    assert.equal(await consumer.take(), null);
  },

  async 'lower priorities go first, and equal ones in the order added'(rig) {
    const at = (id: string, priority: number): Delivery => deliveryOf(id, { priority });
    const equal = range(12).map((step) => `equal-${11 - step}`);
    await offer(rig, at('last', 1_000_000), at('one', 1), ...equal.slice(0, 10).map((id) => at(id, 0)));
    await offer(rig, at(equal[10]!, 0));
    await offer(rig, at('minus', -1), at(equal[11]!, 0), at('first', -1_000_000));
    assert.deepEqual(await drain(rig, rig.queue.consume('q')), ['first', 'minus', ...equal, 'one', 'last']);
  },

  async 'queues are apart, whatever their names'(rig) {
    const names = ['q', 'Q', 'q:1', 'q%3A1', 'mail é/{x}'];
    await offer(rig, ...names.map((queue, index) => deliveryOf(`${index}`, { queue })));
    for (const [index, name] of names.entries())
      assert.deepEqual(await drain(rig, rig.queue.consume(name)), [`${index}`]);
  },

  async 'leases that are handed back go to the front of their priority'(rig) {
    await offer(rig, deliveryOf('first', { leases: ['a', 'b', 'c'] }), deliveryOf('second'));
    const consumer = rig.queue.consume('q');
    const taken = await take(consumer);
    await offer(rig, deliveryOf('urgent', { priority: -1 }));
    await settle(rig, taken, ['b', 'c']);
    assert.deepEqual(await rig.queue.has([deliveryOf('first')]), [true]);

    const [urgent, returned] = [await take(consumer), await take(consumer)];
    same([urgent.id, returned.id, returned.leases], ['urgent', 'first', ['b', 'c']]);
    await settle(rig, urgent);
    await settle(rig, returned);
    assert.deepEqual(await drain(rig, consumer), ['second']);
  },

  async 'adding or finishing twice loses nothing'(rig) {
    await offer(rig, deliveryOf('a'), deliveryOf('b'));
    await rig.queue.add([deliveryOf('a')]);
    const consumer = rig.queue.consume('q');
    const taken = await take(consumer);
    await settle(rig, taken);
    await taken.finish([]);
    assert((await drain(rig, consumer)).includes('b'));
  },

  async 'withdraw takes deleted leases out, and removes a delivery that has none left'(rig) {
    await offer(rig, deliveryOf('emptied'), deliveryOf('thinned', { leases: ['a', 'b', 'c'] }));
    await apply(rig.store, unguarded('f', { close: ['emptied-lease', 'b'] }));
    const withdrawn = [deliveryOf('emptied'), deliveryOf('thinned', { leases: ['b'] }), deliveryOf('missing')];
    for (const delivery of withdrawn) await rig.queue.withdraw(delivery);
    assert.deepEqual(await rig.queue.has(withdrawn), [false, true, false]);
    same((await take(rig.queue.consume('q'))).leases, ['a', 'c']);
  },

  async 'a paused queue keeps its deliveries, on every connection'(rig) {
    const other = await rig.connect();
    await offer(rig, deliveryOf('before'));
    await other.queue.setPaused('q', true);
    await other.queue.setPaused('q', true);
    await offer(rig, deliveryOf('during'), deliveryOf('elsewhere', { queue: 'free' }));
    assert.deepEqual(await rig.queue.arePaused(['free', 'q']), [false, true]);
    assert.deepEqual(await rig.queue.has([deliveryOf('before'), deliveryOf('during')]), [true, true]);
    const consumer = rig.queue.consume('q');
    assert.equal(await consumer.take(), null);
    assert.deepEqual(await drain(rig, rig.queue.consume('free')), ['elsewhere']);

    const [taken] = await Promise.all([receive(consumer), other.queue.setPaused('q', false)]);
    await settle(rig, taken);
    assert.deepEqual([taken.id, ...(await drain(rig, consumer))], ['before', 'during']);
    assert.deepEqual(await rig.queue.arePaused(['q']), [false]);
  },

  async 'a waiting consumer gets what this or another connection adds'(rig) {
    const consumer = rig.queue.consume('q');
    for (const [index, source] of [rig, await rig.connect()].entries()) {
      assert.equal(await consumer.take(), null);
      const [taken] = await Promise.all([receive(consumer), offer(source, deliveryOf(`d${index}`))]);
      assert.equal(taken.id, `d${index}`);
      await settle(rig, taken);
    }
  },

  async 'a wake-up that is passed on reaches another consumer'(rig) {
    const other = await rig.connect();
    const [busy, idle] = [rig.queue.consume('q'), other.queue.consume('q')];
    await Promise.all([busy.wait(), offer(rig, deliveryOf('d'))]);
    const [taken] = await Promise.all([receive(idle), busy.passOn()]);
    assert.equal(taken.id, 'd');
  },

  async 'a wait ends by itself, and on close'(rig) {
    const consumer = rig.queue.consume('q');
    assert.equal(await consumer.take(), null);
    await consumer.wait();
    assert.equal(await consumer.take(), null);
    await Promise.all([consumer.wait(), consumer.close()]);
    await offer(rig, deliveryOf('d'));
    assert.deepEqual(await drain(rig, rig.queue.consume('q')), ['d']);
  },
};
