/** What the commands that listen on a port share. */
import { Flags } from '@oclif/core';
import type { Gush, Worker } from '../index.js';
import { UsageError } from './failure.js';

export const portFlag = Flags.custom<number>({
  helpValue: 'PORT',
  async parse(text, _command, { name }) {
    if (/^\d+$/.test(text) && Number(text) < 65_536) return Number(text);
    throw new UsageError(`--${name} must be a port from 0 to 65535, not "${text}".`);
  },
});

export const metricsFlags = {
  'metrics-port': portFlag({ summary: 'Serve /metrics and /healthz on this port.' }),
  'metrics-host': Flags.string({
    helpValue: 'ADDRESS',
    dependsOn: ['metrics-port'],
    summary: 'The address to serve them on. The default is 127.0.0.1.',
  }),
  'metrics-token': Flags.string({
    helpValue: 'TOKEN',
    env: 'GUSH_METRICS_TOKEN',
    summary: 'A bearer token that /metrics then needs.',
  }),
};

/** It listens before there is a worker, so that a port in use stops the command before any job has started. */
export async function serveMetrics(
  gush: Gush,
  flags: { 'metrics-port'?: number; 'metrics-host'?: string; 'metrics-token'?: string },
): Promise<{ worker?: Worker }> {
  const { 'metrics-port': port, 'metrics-host': host = '127.0.0.1', 'metrics-token': token } = flags;
  const subject: { worker?: Worker } = {};
  if (port === undefined) return subject;
  const { listen, metricsHandler } = await import('../dashboard/listen.js');
  const { url } = await listen(
    metricsHandler(gush, () => subject.worker, token),
    host,
    port,
  );
  gush.runtime.logger.info({ url: `${url}metrics` }, 'serving metrics');
  return subject;
}
