import { readFileSync } from 'node:fs';
import type { FlowData, JobData } from '../engine/data.js';
import { SettingsError } from '../engine/errors.js';
import * as check from '../engine/values/check.js';
import { type Duration, parseDuration } from '../engine/values/duration.js';

/** A section of a job's page. Its functions run on the server. */
export interface Panel {
  title: string;
  /** Which jobs have it; all, if left out. */
  when?: (job: JobData, flow: FlowData) => boolean | Promise<boolean>;
  /** A text, or an object that is shown as a table, with web addresses as links. Never HTML. */
  content: (job: JobData, flow: FlowData) => unknown;
}

/** `user` is recorded with approvals, rejections and resolved jobs. */
export type Grant = boolean | { user: string; readOnly?: boolean };

export interface DashboardOptions {
  /** The secret that callers send as `Authorization: Bearer`. */
  token?: string | undefined;
  /** Decides on requests that lack the token. `native` is the request as the framework has it, or Hono's context. */
  authorize?(this: void, request: Request, native: unknown): Grant | Promise<Grant>;
  readOnly?: boolean | undefined;
  /** The path that it is served under, where no framework tells it. */
  basePath?: string | undefined;
  /** How often an open page asks for news; 3 seconds by default. */
  refresh?: Duration | undefined;
  /** The bars of the queues' histogram: patterns with `*`, `ALL` and `OTHER`. A bar for each queue by default. */
  queueGroups?: readonly string[] | undefined;
  panels?: readonly Panel[] | undefined;
  /** Files of JavaScript that the page loads as modules. */
  scripts?: readonly (string | URL)[] | undefined;
  /** The most bytes in a request's body; 1 MiB by default. */
  maxBody?: number | undefined;
}

export interface Config extends Pick<DashboardOptions, 'token' | 'authorize'> {
  readOnly: boolean;
  basePath: string;
  refresh: number;
  queueGroups: string[];
  panels: Panel[];
  /** Their source. */
  scripts: string[];
  maxBody: number;
}

const OPTIONS = [
  'token',
  'authorize',
  'readOnly',
  'basePath',
  'refresh',
  'queueGroups',
  'panels',
  'scripts',
  'maxBody',
];
const SHORTEST_REFRESH = 100;

export function checkToken(token: unknown): string | undefined {
  if (token === undefined || (typeof token === 'string' && /^[!-~]+$/.test(token))) return token;
  throw new SettingsError('The token must be a text of visible ASCII characters, without spaces.');
}

export function configOf(options: DashboardOptions): Config {
  check.checkOptions(options, OPTIONS, 'the dashboard');
  const { token, authorize, readOnly = false, basePath = '', refresh = '3s', maxBody = 1024 * 1024 } = options;
  const { queueGroups = [], panels = [], scripts = [] } = options;
  if (token === undefined && authorize === undefined) {
    throw new SettingsError('The dashboard can read and change every flow. Give it a token or an authorize function.');
  }
  if (typeof basePath !== 'string' || !/^(\/[^?#]*)?$/.test(basePath)) {
    check.refuse('basePath', "a path, such as '/gush'", basePath);
  }
  const interval = parseDuration(refresh, 'refresh');
  if (interval < SHORTEST_REFRESH) check.refuse('refresh', `at least ${SHORTEST_REFRESH}ms`, refresh);
  return {
    token: checkToken(token),
    authorize: authorize === undefined ? undefined : check.checkFunction(authorize, 'authorize'),
    readOnly: check.checkBoolean(readOnly, 'readOnly'),
    basePath: encodeURI(basePath).replace(/\/+$/, ''),
    refresh: interval,
    queueGroups: check.checkArray(queueGroups, 'queueGroups').map((group) => check.checkName(group, 'A queue group')),
    panels: check.checkArray(panels, 'panels').map(checkPanel),
    scripts: check.checkArray(scripts, 'scripts').map(readScript),
    maxBody: check.checkInteger(maxBody, 'maxBody', 1),
  };
}

function checkPanel(panel: unknown): Panel {
  const { title, when, content } = check.checkOptions(panel, ['title', 'when', 'content'], 'a panel');
  const name = check.checkName(title, "A panel's title");
  check.checkFunction(content, `The content of the panel ${name}`);
  if (when !== undefined) check.checkFunction(when, `The condition of the panel ${name}`);
  return panel as Panel;
}

function readScript(file: unknown): string {
  if (typeof file !== 'string' && !(file instanceof URL)) check.refuse('A script', "a file's path or URL", file);
  try {
    return readFileSync(file, 'utf8');
  } catch (cause) {
    throw new SettingsError(`Cannot read a script of the dashboard: ${(cause as Error).message}`, { cause });
  }
}
