import { createHash } from 'node:crypto';
import { type JobOptions, parseBehaviour } from '../definition/options.js';
import { SettingsError } from '../errors.js';
import { type EventType, FLOW_EVENTS, type FlowEvent, JOB_EVENTS, type JobEvent } from '../events.js';
import { checkChoice, checkOptions } from '../values/check.js';

export interface Webhook extends Pick<JobOptions, 'retries' | 'backoff' | 'timeout' | 'queue'> {
  url: string | URL;
  /** `whsec_` and a key in base64. Each of several adds a signature, so that a receiver can change over. */
  secret: string | readonly string[];
  /** By default, the four ends of a flow. */
  events?: readonly (FlowEvent['type'] | JobEvent['type'] | '*')[];
}

export interface WebhookTarget {
  /** Stands for the target in the store, and gives nothing of it away. */
  id: string;
  /** Names it in errors. */
  title: string;
  url: URL;
  keys: Buffer[];
  events: EventType[];
  timeout: number;
  /** For the job that makes the further tries. */
  options: Pick<JobOptions, 'backoff' | 'queue'> & { retries: number };
}

const STORED_EVENTS = [...FLOW_EVENTS, ...JOB_EVENTS];
const ENDS = ['flow.finished', 'flow.failed', 'flow.cancelled', 'flow.compensated'];
const DEFAULT_TIMEOUT = 15_000;
/** With the default backoff, these span about a day. */
const DEFAULT_RETRIES = 36;
const SECRET = /^(?:whsec_)?([A-Za-z0-9+/]{2,}={0,2})$/;

/** No error quotes a URL or a secret, or a value that might hold one. */
export function parseWebhooks(value: unknown): WebhookTarget[] {
  if (!Array.isArray(value) || value.some((entry) => typeof entry !== 'object' || !entry || Array.isArray(entry)))
    throw new SettingsError('The setting webhooks must be an array of { url, secret, events }.');
  const seen: string[] = [];
  return value.map((entry: unknown, at) => {
    const title = `webhooks[${at}]`;
    const known = ['url', 'secret', 'events', 'retries', 'backoff', 'timeout', 'queue'];
    const given = checkOptions(entry, known, title) as Partial<Webhook>;
    const { timeout = DEFAULT_TIMEOUT, retries = DEFAULT_RETRIES, queue } = parseBehaviour(given, title, () => {});
    const url = parseUrl(given.url, title);
    const twins = seen.filter((href) => href === url.href).length;
    seen.push(url.href);
    return {
      id: createHash('sha256').update(`${twins}:${url.href}`).digest('hex').slice(0, 16),
      title,
      url,
      keys: parseSecrets(given.secret, title),
      events: parseEvents(given.events ?? ENDS, title),
      timeout,
      options: { retries, backoff: given.backoff, queue },
    };
  });
}

function parseUrl(value: unknown, title: string): URL {
  const url = URL.parse(String(value));
  if (url?.protocol === 'https:' || url?.protocol === 'http:') return url;
  throw new SettingsError(`url of ${title} must be an http:// or https:// URL.`);
}

function parseSecrets(value: unknown, title: string): Buffer[] {
  const keys = [value].flat().map((secret) => (typeof secret === 'string' ? SECRET.exec(secret)?.[1] : undefined));
  if (keys.length > 0 && !keys.includes(undefined)) return keys.map((key) => Buffer.from(key!, 'base64'));
  throw new SettingsError(
    `secret of ${title} must be "whsec_" and a key in base64. Make the key with: openssl rand -base64 32`,
  );
}

function parseEvents(value: unknown, title: string): EventType[] {
  const events = [value].flat().map((event) => checkChoice(event, `An event of ${title}`, [...STORED_EVENTS, '*']));
  if (events.length === 0) throw new SettingsError(`events of ${title} is empty. Name some, or leave it out.`);
  return events.includes('*') ? STORED_EVENTS : (events as EventType[]);
}
