/**
 * Reserves stock, charges a card and ships an order. If a step fails, the steps before it are undone. The "services"
 * keep a file for each effect in out/.
 *
 *   gush run PlaceOrder --args '[{ "sku": "tea", "cents": 450, "country": "PT" }]'
 *
 * server.ts starts the same workflow from an HTTP handler.
 */
import { mkdir, rm, writeFile } from 'node:fs/promises';
import { AbortJob, Gush, Job, Workflow } from 'gush';

const out = new URL('out/', import.meta.url);

export interface Order {
  sku: string;
  cents: number;
  country: string;
}

/** Named by the job's idempotency key, so a job that runs twice leaves one record. */
async function record(job: Job<Order>, kind: string) {
  const id = `${kind}-${job.idempotencyKey}`;
  await mkdir(out, { recursive: true });
  await writeFile(new URL(id, out), JSON.stringify(job.params));
  return id;
}

export class Reserve extends Job<Order> {
  perform() {
    return record(this, 'reservation');
  }
}

export class Charge extends Job<Order> {
  perform() {
    return record(this, 'charge');
  }
}

export class Ship extends Job<Order> {
  perform() {
    if (this.params.country === 'AQ') throw new AbortJob('No carrier goes to Antarctica.');
    return record(this, 'shipment');
  }
}

/** An undo gets the output of the job that it undoes as its first payload. */
export class Revoke extends Job {
  static options = { retries: 10 };

  async perform() {
    await rm(new URL(this.payloads[0]!.output as string, out), { force: true });
  }
}

export class PlaceOrder extends Workflow {
  configure(order: Order) {
    return this.sequential(
      () => {
        this.run(Reserve, { params: order, compensate: Revoke });
        this.run(Charge, { params: order, compensate: Revoke });
        this.run(Ship, { params: order });
      },
      { retries: 3 },
    );
  }
}

export default new Gush({ ttl: '30d' });
