import { type Context, Hono } from 'hono';
import { flowsByPrefix } from '../../engine/activity/lookups.js';
import { isGushError, ValidationError } from '../../engine/errors.js';
import { checkBoolean, checkName } from '../../engine/values/check.js';
import type { CreateOptions, Flow, FlowQuery, JobState, ListOptions } from '../../index.js';
import type { Env } from '../access.js';
import type { Readings } from '../readings.js';
import { answer } from './answer.js';
import { bodyOf, flagOf, nameOf, pageOf, queryOf } from './input.js';
import type { FlowDetail } from './types.js';

const FILTERS = ['status', 'name', 'since', 'until', 'waiting'] as const;

/** A request's body. Each of the client's methods checks the values that it is given. */
interface Fields {
  jobs?: string[];
  compensate?: boolean;
  from?: string;
  job: string;
  skip: true;
  gate: string;
  ttl: string;
  by?: string;
}

const ACTIONS: Record<string, [fields: string[], act: (flow: Flow, fields: Fields) => Promise<Flow>]> = {
  start: [['jobs'], (flow, fields) => flow.start(fields)],
  stop: [[], (flow) => flow.stop()],
  cancel: [
    ['compensate'],
    (flow, { compensate = false }) => flow.cancel({ compensate: checkBoolean(compensate, 'compensate') }),
  ],
  retry: [['from'], (flow, fields) => flow.retry(fields)],
  resolve: [['job', 'output', 'skip', 'by'], (flow, { job, ...rest }) => flow.resolve(job, rest)],
  approve: [['gate', 'data', 'reason', 'by'], (flow, { gate, ...rest }) => flow.approve(gate, rest)],
  reject: [['gate', 'data', 'reason', 'by'], (flow, { gate, ...rest }) => flow.reject(gate, rest)],
  expire: [['ttl'], (flow, { ttl }) => flow.expire(ttl)],
};

export function flowRoutes(readings: Readings): Hono<Env> {
  const { gush, shared } = readings;
  const app = new Hono<Env>();
  const find = (c: Context): Promise<Flow> => gush.find(nameOf(c, 'id'));

  app.get('/', async (c) => {
    const query = queryOf(c, [...FILTERS, 'search', 'offset', 'limit', 'order']);
    const { offset, limit } = pageOf(query);
    if (query.search !== undefined) {
      const other = ([...FILTERS, 'offset', 'order'] as const).find((key) => query[key] !== undefined);
      if (other) throw new ValidationError(`search goes by id alone. Leave out ${other}.`);
      return answer(c, await flowsByPrefix(gush.runtime, checkName(query.search, 'search'), Math.max(1, limit)));
    }
    const { name, since, until, order } = query;
    const waiting = flagOf(query.waiting, 'waiting');
    const filter = { status: query.status?.split(','), name, since, until, waiting } as FlowQuery;
    const [flows, total] = await Promise.all([
      gush.list({ ...filter, offset, limit, order } as ListOptions),
      shared.get(`count ${JSON.stringify(filter)}`, () => gush.count(filter)),
    ]);
    return answer(c, flows, 200, { 'X-Total-Count': String(total) });
  });

  app.post('/', async (c) => {
    queryOf(c, []);
    const fields = ['workflow', 'start', 'args', 'globals', 'params', 'id', 'ttl', 'unique'];
    const { workflow, start = true, ...options } = await bodyOf(c, fields);
    const make = checkBoolean(start, 'start') ? 'start' : 'create';
    const name = checkName(workflow, 'workflow');
    const flow = await gush[make](name, options as CreateOptions<string>).catch((error: unknown) => {
      // What a workflow's own `configure` throws is most often about the arguments.
      throw isGushError(error) ? error : new ValidationError(`${name} could not be built: ${String(error)}`);
    });
    return answer(c, { ...flow.toJSON(), created: flow.created }, flow.created ? 201 : 200);
  });

  app.get('/:id', async (c) => {
    const query = queryOf(c, ['id', 'state', 'offset', 'limit']);
    const { offset, limit } = pageOf(query);
    const state = query.state === undefined ? undefined : ([...new Set(query.state.split(','))] as JobState[]);
    const flow = await find(c);
    const { counts } = flow;
    const isWhole = !state && offset === 0 && counts.total <= limit;
    const jobs = await readings.jobs(flow, isWhole ? {} : { state, offset, limit });
    const total = state?.reduce((sum, one) => sum + (counts[one] ?? 0), 0) ?? counts.total;
    return answer(c, { ...flow.toJSON(), jobs, page: { offset, limit, total } } satisfies FlowDetail);
  });

  app.get('/:id/graph', async (c) => {
    const { timeline } = queryOf(c, ['id', 'timeline']);
    return answer(c, await readings.drawing(await find(c), flagOf(timeline, 'timeline')));
  });

  app.delete('/:id', async (c) => {
    const { force } = queryOf(c, ['id', 'force']);
    const flow = await find(c);
    await flow.destroy({ force: flagOf(force, 'force') });
    return answer(c, { id: flow.id, deleted: true });
  });

  for (const [action, [known, act]] of Object.entries(ACTIONS)) {
    app.post(`/:id/${action}`, async (c) => {
      queryOf(c, ['id']);
      const fields = await bodyOf(c, known);
      // A caller cannot sign with another name than the one that `authorize` gave.
      if (known.includes('by')) fields.by = c.get('user') ?? fields.by ?? 'dashboard';
      return answer(c, await act(await find(c), fields as unknown as Fields));
    });
  }
  return app;
}
