/**
 * Takes orders over HTTP. The order's id is the flow's, so a client may repeat a request and is charged once.
 *
 *   gush worker &
 *   npx jiti server.ts
 *   curl -X PUT localhost:3000/orders/1 -d '{ "sku": "tea", "cents": 450, "country": "PT" }'
 */
import { createServer, type IncomingMessage } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { FlowConflictError } from 'gush';
import gush, { type Order, PlaceOrder } from './Gushfile.ts';

async function handle(request: IncomingMessage): Promise<[status: number, body: object]> {
  const id = /^\/orders\/([\w-]{1,64})$/.exec(request.url!)?.[1];
  if (request.method !== 'PUT' || !id) return [404, { error: 'PUT an order to /orders/ID.' }];

  const { sku, cents, country } = Object(await json(request).catch(() => null)) as Order;
  if (typeof sku !== 'string' || !Number.isInteger(cents) || typeof country !== 'string') {
    return [400, { error: 'An order is JSON with sku, cents and country.' }];
  }

  try {
    const flow = await gush.start(PlaceOrder, { id: `order-${id}`, args: [{ sku, cents, country }] });
    return [flow.created ? 202 : 200, { id: flow.id, status: flow.status }];
  } catch (error) {
    if (error instanceof FlowConflictError) return [409, { error: 'Another order has this id.' }];
    console.error(error);
    return [503, { error: 'Send the order again.' }];
  }
}

const server = createServer(async (request, response) => {
  const [status, body] = await handle(request);
  response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
});

server.listen(Number(process.env.PORT ?? 3000), '127.0.0.1', () => {
  console.log(`Taking orders at http://127.0.0.1:${(server.address() as AddressInfo).port}/orders/`);
});
