/** The servers of `gush dashboard` and `gush worker --metrics-port`. */
import { once } from 'node:events';
import { createServer, type RequestListener } from 'node:http';
import { type AddressInfo, isIPv6 } from 'node:net';
import { getRequestListener } from '@hono/node-server';
import { Hono } from 'hono';
import { SettingsError } from '../engine/errors.js';
import type { Gush, Worker } from '../index.js';
import { hasBearer, unauthorized } from './access.js';
import { answerHealth, answerMetrics } from './metrics.js';
import { checkToken } from './options.js';
import { Readings } from './readings.js';
import { answerError } from './refusals.js';

export interface Listening {
  /** With a slash at its end. */
  url: string;
  host: string;
  port: number;
  isLoopback: boolean;
  close(): Promise<void>;
}

export async function listen(handler: RequestListener, host: string, port: number): Promise<Listening> {
  // Node takes an empty host, such as an unset variable gives, for every interface.
  if (host === '')
    throw new SettingsError('The host to listen on is empty. Give 127.0.0.1, or 0.0.0.0 for every interface.');
  const server = createServer(handler).listen(port, host);
  try {
    await once(server, 'listening');
  } catch (cause) {
    const { code, message } = cause as NodeJS.ErrnoException;
    const why = code === 'EADDRINUSE' ? 'the port is in use' : message;
    throw new SettingsError(`Cannot listen on ${host}:${port}: ${why}. Choose another port or host.`, { cause });
  }
  const { address, port: bound } = server.address() as AddressInfo;
  const name = address === '0.0.0.0' || address === '::' ? 'localhost' : isIPv6(host) ? `[${host}]` : host;
  return {
    url: `http://${name}:${bound}/`,
    host: address,
    port: bound,
    isLoopback: address === '::1' || address.startsWith('127.'),
    async close() {
      server.close().closeAllConnections();
      await once(server, 'close');
    },
  };
}

/** `/metrics` and `/healthz` for a worker. */
export function metricsHandler(gush: Gush, worker: () => Worker | undefined, token?: string): RequestListener {
  checkToken(token);
  const readings = new Readings(gush);
  const app = new Hono()
    .onError((error, c) => answerError(gush, error, c))
    .get('/healthz', (c) => answerHealth(c, readings, worker()?.isUp ?? false))
    .get('/metrics', (c) => {
      if (token !== undefined && !hasBearer(c, token)) throw unauthorized();
      return answerMetrics(c, readings, worker());
    });
  const listener = getRequestListener(app.fetch, { overrideGlobalObjects: false });
  return (request, response) => void listener(request, response);
}
