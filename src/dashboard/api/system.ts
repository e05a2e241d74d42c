/** Queues, workers, schedules and totals. */
import { Hono } from 'hono';
import { type Range, RANGES } from '../../engine/activity/ledger.js';
import { storedName } from '../../engine/definition/classes.js';
import { checkChoice } from '../../engine/values/check.js';
import type { Env } from '../access.js';
import type { Config } from '../options.js';
import type { Readings } from '../readings.js';
import { answer } from './answer.js';
import { nameOf, queryOf } from './input.js';
import type { PageSettings } from './types.js';

export function systemRoutes(readings: Readings, config: Config): Hono<Env> {
  const { gush, shared } = readings;
  const app = new Hono<Env>();

  app.get('/stats', async (c) => c.json(await readings.stats()));
  app.get('/queues', async (c) => c.json(await readings.queues()));
  app.get('/workers', async (c) => c.json(await shared.get('workers', () => gush.workers())));
  app.get('/schedules', async (c) => c.json(await shared.get('schedules', () => gush.schedules())));

  app.get('/activity', async (c) => {
    const { range = '1h' } = queryOf(c, ['range']);
    return c.json(await readings.activity(checkChoice(range, 'range', Object.keys(RANGES) as Range[])));
  });

  app.get('/scaler', async (c) => {
    const names = queryOf(c, ['queue']).queue?.split(',');
    const all = await shared.get('depths', () => gush.queues());
    const queues = all.filter(({ name }) => names?.includes(name) ?? true);
    // More workers would not drain a paused queue.
    const depth = queues.reduce((sum, queue) => sum + (queue.paused ? 0 : queue.depth), 0);
    const running = queues.reduce((sum, queue) => sum + (queue.counts.running ?? 0), 0);
    return c.json({ depth, running, demand: depth + running });
  });

  app.get('/settings', (c) =>
    c.json({
      namespace: gush.runtime.config.namespace,
      readOnly: c.get('readOnly'),
      refresh: config.refresh,
      queueGroups: config.queueGroups,
      workflows: gush.runtime.registry.workflows.map(storedName).sort(),
      panels: config.panels.map(({ title }) => title),
      scripts: config.scripts.map((_, at) => `scripts/${at}.js`),
      hasToken: config.token !== undefined,
    } satisfies PageSettings),
  );

  for (const action of ['pause', 'resume'] as const) {
    app.post(`/queues/:name/${action}`, async (c) => {
      const queue = gush.queue(nameOf(c, 'name'));
      await queue[action]();
      return c.json(await queue.stats());
    });
    app.post(`/schedules/:name/${action}`, async (c) => {
      const name = nameOf(c, 'name');
      await gush[`${action}Schedule`](name);
      return c.json((await gush.schedules()).find((schedule) => schedule.name === name));
    });
  }
  app.post('/schedules/:name/trigger', async (c) => answer(c, await gush.triggerSchedule(nameOf(c, 'name')), 201));
  return app;
}
