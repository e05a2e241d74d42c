import { DefinitionError } from '../errors.js';
import { checkInteger, checkName, LONGEST_NAME, refuse, storableText } from '../values/check.js';
import { type AnyClass, isJobClass, storedName } from './classes.js';
import { consult, hasOwnSay } from './review.js';
import { type Site, situate, tooManyJobs } from './site.js';
import type { Behaviour, Blueprint, JobInput, MapSpec, NewJob } from './spec.js';

function parseTolerance(value: unknown, what: string): MapSpec['tolerate'] {
  if (typeof value === 'number') return { count: checkInteger(value, what, 0) };
  const percent = typeof value === 'string' && /^\d+(\.\d+)?%$/.test(value) ? Number.parseFloat(value) : NaN;
  return percent <= 100 ? { share: percent / 100 } : refuse(what, "a count, or a share such as '1%'", value);
}

export function parseMap(
  options: Record<string, unknown>,
  name: string,
  of: MapSpec['of'],
  behaviour: Behaviour,
): MapSpec {
  const { concurrency, tolerate, key } = options;
  const map: MapSpec = { of, behaviour };
  if (concurrency !== undefined) map.concurrency = checkInteger(concurrency, `concurrency of ${name}`, 1);
  if (tolerate !== undefined) map.tolerate = parseTolerance(tolerate, `tolerate of ${name}`);
  if (key !== undefined) map.key = checkName(key, `key of ${name}`);
  return map;
}

function itemNames(name: string, key: string, items: unknown[]): string[] {
  const seen = new Set<string>();
  return items.map((item, index) => {
    const value = (Object(item) as Record<string, unknown>)[key];
    const text = typeof value === 'string' || typeof value === 'number' ? String(value) : '';
    if (text === '' || text.length > LONGEST_NAME) {
      refuse(
        `The key "${key}" of item ${index} of ${name}`,
        `a number or a text of 1 to ${LONGEST_NAME} characters`,
        value,
      );
    }
    // Keys are data, often paths or URLs, so a slash is escaped rather than refused.
    const escaped = storableText(text).replaceAll('/', '%2F');
    if (seen.has(escaped))
      throw new DefinitionError(`Two items of ${name} have the ${key} "${text}". Use a unique field as key.`);
    seen.add(escaped);
    return escaped;
  });
}

/** One job for each item. `input` is the map's own, with its pipes filled. */
export async function buildItems(
  name: string,
  map: MapSpec,
  runnable: AnyClass,
  input: JobInput,
  site: Site,
): Promise<Blueprint> {
  const items = map.items === undefined ? input.over : site.codec.decode(map.items, name, 'items');
  if (!Array.isArray(items)) return refuse(`What ${name} maps over`, 'an array', items);
  if (items.length > site.maxJobs) throw tooManyJobs(name, site.maxJobs);
  const names = map.key === undefined ? undefined : itemNames(name, map.key, items);
  const stored = storedName(runnable);
  const jobs: NewJob[] = [];
  for (const [index, item] of (items as unknown[]).entries()) {
    const itemName = site.prefix + (names?.[index] ?? index);
    const job: NewJob = {
      name: itemName,
      class: stored,
      queue: '',
      spec: { ...map.behaviour, item: index, kind: map.of === 'workflow' ? 'workflow' : undefined },
      input: site.codec.encode({ item }, itemName, 'input'),
    };
    if (isJobClass(runnable) && hasOwnSay(runnable))
      await consult(job, runnable, [], site, { params: input.params, item });
    situate(job, site);
    jobs.push(job);
  }
  return { jobs, params: input.params && site.codec.encode(input.params, name, 'item params') };
}
