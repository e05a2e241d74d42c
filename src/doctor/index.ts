import { accessSync, constants, existsSync } from 'node:fs';
import { dirname, sep } from 'node:path';
import { type Finding, FORMAT_VERSION } from '../engine/backend.js';
import { Gush } from '../engine/client/gush.js';
import { isGushError } from '../engine/errors.js';
import type { Runtime } from '../engine/runtime/runtime.js';
import { describeTarget, parseUrl } from '../engine/runtime/target.js';
import { formatDuration } from '../engine/values/duration.js';
import { standInForAbsentStore } from '../gushfile/absent-store.js';
import { takeSample } from './sample.js';
import { checkClasses, checkQueues, checkStuck } from './work.js';

export type { Finding };

const MOST_SKEW = 2000;
const OTHER_BACKEND = 'Put that right, or name another backend with --url or GUSH_URL.';

/** A check that cannot be made is itself a finding. */
export function failedCheck(check: string, error: unknown, cure: string): Finding {
  if (!isGushError(error)) throw error;
  return { check, level: 'error', message: error.message, cure };
}

async function checkConnection(runtime: Runtime): Promise<Finding[]> {
  const reached = (): Finding => {
    const place = `${describeTarget(runtime.locate().target)}, namespace ${runtime.config.namespace}`;
    return { check: 'connection', level: 'ok', message: `Reached ${place}.` };
  };
  try {
    await runtime.connection.open();
    return [reached(), { check: 'format', level: 'ok', message: `The data has format ${FORMAT_VERSION}.` }];
  } catch (error) {
    if (isGushError(error, 'GUSH_FORMAT')) {
      return [
        reached(),
        failedCheck('format', error, 'Give every process that shares the namespace the same release.'),
      ];
    }
    return [failedCheck('connection', error, OTHER_BACKEND)];
  }
}

function checkPlaceFor(path: string): Finding {
  let folder = dirname(path);
  while (!existsSync(folder)) folder = dirname(folder);
  const [check, absent] = ['connection', `There is no store at ${path}`];
  try {
    accessSync(folder + sep, constants.W_OK);
    return { check, level: 'ok', message: `${absent} yet. The first flow or worker makes it.` };
  } catch {
    const message = `${absent}, and ${folder} is not a folder that this user may write to.`;
    return { check, level: 'error', message, cure: OTHER_BACKEND };
  }
}

function checkClock({ connection }: Runtime): Finding[] {
  // Opening the connection has set its clock by the store's, allowing for the time that the answer took.
  const ahead = Date.now() - connection.clock.now();
  const skew = formatDuration(Math.abs(ahead));
  if (Math.abs(ahead) <= MOST_SKEW) {
    return [{ check: 'clock', level: 'ok', message: "This machine's clock agrees with the store's." }];
  }
  const message = `This machine's clock is ${skew} ${ahead > 0 ? 'ahead of' : 'behind'} the store's, which gush goes by.`;
  return [{ check: 'clock', level: 'warning', message, cure: 'Keep both machines on time with NTP.' }];
}

async function checkWork(runtime: Runtime): Promise<Finding[]> {
  const sample = await takeSample(runtime);
  return [
    ...checkQueues(sample),
    ...checkClasses(sample, runtime.registry.names),
    ...checkStuck(sample, runtime.now()),
  ];
}

/** Checks a backend, its workers and its running flows. It changes no flow, and goes on past a check that fails. */
export async function examine(gush: Gush): Promise<Finding[]> {
  const { runtime } = gush;
  const absent = standInForAbsentStore(gush);
  const findings = await checkConnection(runtime);
  if (!runtime.connection.isOpen) return findings;
  if (absent !== undefined) return [checkPlaceFor(absent)];
  const attempt = (check: string, making: Promise<Finding[]>): Promise<Finding[]> =>
    making.catch((error: unknown) => [failedCheck(check, error, 'Put that right, and run "gush doctor" again.')]);
  return [
    ...findings,
    ...(await attempt(
      'server',
      runtime.connection.store((store) => store.diagnose()),
    )),
    ...checkClock(runtime),
    ...(await attempt('flows', checkWork(runtime))),
  ];
}

/** What there is to examine when the Gushfile does not load: the backend that the flags or the environment name. */
export function withoutGushfile({ url, namespace }: { url?: string; namespace?: string }): Gush {
  const target = url === undefined ? undefined : parseUrl(url, '--url', process.cwd());
  const gush = new Gush({ url: target?.kind === 'sqlite' ? describeTarget(target) : url, namespace });
  gush.runtime.home = process.cwd();
  return gush;
}
