/** One request, as the Standard Webhooks specification has it. */
import { createHmac } from 'node:crypto';
import { once } from 'node:events';
import type { IncomingMessage } from 'node:http';
import { finished } from 'node:stream/promises';
import type { EventOutline } from '../events.js';
import { after } from '../timing.js';
import { formatDuration } from '../values/duration.js';
import type { WebhookTarget } from './settings.js';

/** Answers why the target did not take the event, in words that give away neither its address nor its reply. */
export async function post(
  { url, keys, timeout, title }: WebhookTarget,
  id: string,
  { type, at, ...data }: EventOutline,
  signal: AbortSignal,
): Promise<string | undefined> {
  const { request } = await (url.protocol === 'https:' ? import('node:https') : import('node:http'));
  const body = JSON.stringify({ type, timestamp: at, data });
  const timestamp = Math.floor(Date.now() / 1000);
  const sign = (key: Buffer): string => createHmac('sha256', key).update(`${id}.${timestamp}.${body}`).digest('base64');
  const headers = {
    'content-type': 'application/json',
    'user-agent': 'gush',
    'webhook-id': id,
    'webhook-timestamp': timestamp,
    'webhook-signature': keys.map((key) => `v1,${sign(key)}`).join(' '),
  };
  const sent = request(url, { method: 'POST', headers, signal }).end(body);
  sent.on('error', () => {});
  const late = new Error(`${title} did not answer within ${formatDuration(timeout)}.`);
  const cancel = after(timeout, () => sent.destroy(late));
  try {
    const [response] = (await once(sent, 'response')) as [IncomingMessage];
    // The status decides. The body is drained only so that the connection can be used again.
    await finished(response.resume()).catch(() => {});
    const status = response.statusCode!;
    if (status >= 200 && status < 300) return undefined;
    return `${title} answered ${status}${status < 400 ? ', and redirects are not followed' : ''}.`;
  } catch (error) {
    signal.throwIfAborted();
    return error === late ? late.message : `${title} could not be reached (${(error as NodeJS.ErrnoException).code}).`;
  } finally {
    cancel();
  }
}
