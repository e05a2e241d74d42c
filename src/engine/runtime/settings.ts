import type { Target } from '../backend.js';
import type { Instantiate } from '../definition/classes.js';
import { SettingsError } from '../errors.js';
import * as check from '../values/check.js';
import { type Duration, parseDuration, parseTtl, type Ttl } from '../values/duration.js';
import { json, type Serializer } from '../values/serializer.js';
import { parseWebhooks, type Webhook, type WebhookTarget } from '../webhooks/settings.js';
import { LOG_LEVELS, type Logger, type LogLevel } from './logger.js';

export interface Settings {
  /** `redis://`, `rediss://`, `postgres://`, `sqlite:PATH` or `sqlite::memory:`. */
  url?: string | undefined;
  /** Plain options for ioredis or pg, in place of `url`. */
  connection?: object;
  /** A backend of your own: the URL of a module whose default export opens it, and plain options for that. */
  backend?: { module: string | URL; options?: unknown };
  /** Isolates all data and queues. */
  namespace?: string;
  /** The default queue. */
  queue?: string;
  /** Jobs running at once in one worker, over all its queues. */
  concurrency?: number;
  /** How long a flow is kept after it ends, or after its creation if it never starts. */
  ttl?: Ttl;
  /** A dead worker's jobs run again within about twice this. */
  lockDuration?: Duration;
  /** How long a closing worker waits for running jobs. */
  shutdownGrace?: Duration;
  /** The most bytes in one stored value. */
  maxPayload?: number;
  /** The most jobs in one flow. */
  maxJobs?: number;
  /** The most connections in a PostgreSQL pool. */
  poolSize?: number;
  logger?: Logger | LogLevel;
  serializer?: Serializer;
  /** The Gushfile that isolated jobs are loaded from, if it is not the nearest one. */
  gushfile?: string;
  /** Makes a job in place of `new`: for each attempt, and at creation if it has `workerOptions()` or `label()`. */
  instantiate?: Instantiate;
  /** Targets that are sent signed events. Give every process the same. */
  webhooks?: readonly Webhook[];
}

export interface Config {
  url: string | undefined;
  connection: Record<string, unknown> | undefined;
  backend: Target | undefined;
  namespace: string;
  queue: string;
  concurrency: number;
  ttl: number | null;
  lockDuration: number;
  shutdownGrace: number;
  maxPayload: number;
  maxJobs: number;
  poolSize: number;
  logger: Logger | LogLevel | undefined;
  serializer: Serializer;
  gushfile: string | undefined;
  instantiate: Settings['instantiate'];
  webhooks: WebhookTarget[];
}

const SHORTEST_LOCK = 100;
/** Well below the longest string that Node and Redis can hold. */
const LARGEST_PAYLOAD = 256 * 1024 * 1024;

function hasMethods(value: unknown, names: string[]): boolean {
  return names.every((name) => typeof (Object(value) as Record<string, unknown>)[name] === 'function');
}

const PARSERS: { [K in keyof Config]: (value: unknown, what: string) => Config[K] } = {
  url: (value, what) => (typeof value === 'string' ? value : check.refuse(what, 'a text', typeof value)),
  connection(value, what) {
    // The value is never quoted, since it may hold a password.
    try {
      return structuredClone(check.checkObject(value, what));
    } catch {
      throw new SettingsError(`${what} must be plain options for ioredis or pg: no client, no function. Or use url.`);
    }
  },
  backend(value, what) {
    const { module, options } = check.checkOptions(value, ['module', 'options'], what);
    return {
      kind: 'custom',
      module: module instanceof URL ? module.href : check.checkName(module, `module in ${what}`),
      options,
    };
  },
  namespace: (value, what) =>
    typeof value === 'string' && /^[\w.-]{1,40}$/.test(value)
      ? value
      : check.refuse(what, '1 to 40 letters, digits, dots, dashes or underscores', value),
  queue: check.checkName,
  concurrency: (value, what) => check.checkInteger(value, what, 1),
  ttl: parseTtl,
  lockDuration(value, what) {
    const duration = parseDuration(value, what);
    return duration >= SHORTEST_LOCK ? duration : check.refuse(what, `at least ${SHORTEST_LOCK}ms`, value);
  },
  shutdownGrace: parseDuration,
  maxPayload: (value, what) => check.checkInteger(value, what, 1, LARGEST_PAYLOAD),
  maxJobs: (value, what) => check.checkInteger(value, what, 1),
  poolSize: (value, what) => check.checkInteger(value, what, 1),
  logger(value, what) {
    if (typeof value === 'string') return check.checkChoice(value, what, LOG_LEVELS);
    const isLogger = hasMethods(value, ['debug', 'info', 'warn', 'error']);
    return isLogger
      ? (value as Logger)
      : check.refuse(what, 'a level, or a logger with debug, info, warn and error', value);
  },
  serializer: (value, what) =>
    hasMethods(value, ['encode', 'decode'])
      ? (value as Serializer)
      : check.refuse(what, 'an object with encode and decode, such as json()', value),
  gushfile: (value, what) => (typeof value === 'string' ? value : check.refuse(what, 'a path', value)),
  instantiate: (value, what) => check.checkFunction(value as Config['instantiate'], what),
  webhooks: parseWebhooks,
};

export function defaultConfig(): Config {
  return {
    url: undefined,
    connection: undefined,
    backend: undefined,
    namespace: 'gush',
    queue: 'gush',
    concurrency: 5,
    ttl: null,
    lockDuration: 15_000,
    shutdownGrace: 25_000,
    maxPayload: 8 * 1024 * 1024,
    maxJobs: 1_000_000,
    poolSize: 10,
    logger: undefined,
    serializer: json(),
    gushfile: undefined,
    instantiate: undefined,
    webhooks: [],
  };
}

export function applySettings(config: Config, settings: unknown): Config {
  if (typeof settings === 'string') throw new SettingsError('new Gush() takes an object. Write new Gush({ url }).');
  const given = Object.entries(check.checkOptions(settings, Object.keys(PARSERS), 'new Gush()'));
  const parsed = given
    .filter(([, value]) => value !== undefined)
    .map(([key, value]) => [key, PARSERS[key as keyof Config](value, `The setting ${key}`)] as const);
  const backends = parsed.map(([key]) => key).filter((key) => ['url', 'connection', 'backend'].includes(key));
  if (backends.length > 1)
    throw new SettingsError(`The settings ${backends.join(' and ')} both name a backend. Keep one.`);
  return {
    ...config,
    ...(backends.length > 0 && { url: undefined, connection: undefined, backend: undefined }),
    ...Object.fromEntries(parsed),
  };
}
