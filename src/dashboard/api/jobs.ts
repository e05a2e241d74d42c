import { Hono } from 'hono';
import { readJob } from '../../engine/client/jobs.js';
import { searchJobs } from '../../engine/client/search.js';
import { checkInteger } from '../../engine/values/check.js';
import { showAsJson } from '../../engine/values/printable.js';
import type { FlowData, JobData, JobQuery } from '../../index.js';
import type { Env } from '../access.js';
import type { Panel } from '../options.js';
import { MOST_PARENTS, type Readings } from '../readings.js';
import { answer } from './answer.js';
import { integerOf, nameOf, pageOf, parseJson, queryOf } from './input.js';
import type { JobDetail, PanelData } from './types.js';

const AS_GIVEN = ['flow', 'queue', 'class', 'label', 'worker', 'since', 'until', 'sort', 'order'] as const;
const SCAN = { usual: 2000, most: 100_000 };
const MOST_INPUTS = 20;

export function jobRoutes({ gush, shared }: Readings, panels: Panel[]): Hono<Env> {
  const app = new Hono<Env>();

  app.get('/jobs', async (c) => {
    const given = queryOf(c, [...AS_GIVEN, 'state', 'properties', 'scan', 'offset', 'limit']);
    const { state, properties, scan, ...rest } = given;
    const query = {
      ...rest,
      ...pageOf(given),
      state: state?.split(','),
      properties: properties === undefined ? undefined : parseJson(properties, 'properties'),
    } as JobQuery;
    checkInteger(query.offset, 'offset', 0, SCAN.most);
    const bound = scan === undefined ? SCAN.usual : integerOf(scan, 'scan', 1, SCAN.most);
    const page = await shared.get(`jobs ${JSON.stringify(given)}`, () =>
      searchJobs(gush.runtime, query, bound, MOST_PARENTS),
    );
    return answer(c, page.jobs, 200, {
      'X-Has-More': String(page.hasMore),
      'X-Scan-Complete': String(page.isComplete),
      'X-Scanned': String(page.scanned),
    });
  });

  app.get('/flows/:id/jobs/:name{.+}', async (c) => {
    queryOf(c, ['id', 'name']);
    const flow = await gush.find(nameOf(c, 'id'));
    const read = (name: string): Promise<JobData> => readJob(gush.runtime, flow.state, name, MOST_PARENTS);
    const job = await read(nameOf(c, 'name'));
    const [parents, logs, drawn] = await Promise.all([
      Promise.all(job.parents.slice(0, MOST_INPUTS).map(read)),
      flow.logs({ job: job.name }),
      Promise.all(panels.map((panel) => drawPanel(panel, job, flow.toJSON()))),
    ]);
    return answer(c, {
      ...job,
      flow: { id: flow.id, name: flow.name, status: flow.status },
      inputs: parents.map(({ name, state, output }) => ({ name, state, output })),
      logs,
      panels: drawn.flat(),
    } satisfies JobDetail);
  });
  return app;
}

/** A panel that throws must not hide the job. */
async function drawPanel({ title, when, content }: Panel, job: JobData, flow: FlowData): Promise<PanelData[]> {
  try {
    if (when && !(await when(job, flow))) return [];
    return [
      { title, content: JSON.parse(JSON.stringify((await content(job, flow)) ?? null, showAsJson)), error: null },
    ];
  } catch (error) {
    return [{ title, content: null, error: String(error) }];
  }
}
