import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { Webhook } from 'standardwebhooks';

export const newSecret = () => `whsec_${randomBytes(32).toString('base64')}`;

export interface Received {
  path: string;
  headers: Record<string, string>;
  body: string;
}

/** A webhook target on loopback. `answer` gives a status, or nothing to leave the request open. */
export async function startReceiver(
  answer: (request: Received, response: ServerResponse) => number | void,
  atEnd: (close: () => void) => void,
) {
  const secret = newSecret();
  const requests: Received[] = [];
  const server = createServer(async (request, response) => {
    const body = await text(request).catch(() => undefined);
    if (body === undefined) return;
    const received = { path: request.url!, headers: request.headers as Record<string, string>, body };
    requests.push(received);
    const status = answer(received, response);
    if (status) response.writeHead(status).end('private reply');
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  atEnd(() => server.close().closeAllConnections());
  /** Throws unless the request is signed as the specification says. */
  const verify = ({ body, headers }: Received, key = secret): any => new Webhook(key).verify(body, headers);
  return {
    target: { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/hook/private-token`, secret },
    requests,
    verify,
    events: (key = secret) => requests.map((request) => verify(request, key)),
  };
}
