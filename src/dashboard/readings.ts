import type { Range } from '../engine/activity/ledger.js';
import { isReachable } from '../engine/activity/lookups.js';
import { withAges } from '../engine/activity/oldest.js';
import { readActivity } from '../engine/activity/read.js';
import type { Activity, AgedQueue } from '../engine/activity/report.js';
import { readJobs } from '../engine/client/jobs.js';
import type { Flow, Gush, JobData, JobsOptions, Stats } from '../index.js';
import { type Drawing, fold } from '../viz/fold.js';
import { RequestError } from './refusals.js';
import { SharedReads } from './shared.js';

/** A screen is lower than a picture's file may be. */
const WIDEST = 5;
const BIG_FLOW = 1000;
/** Drawing holds every job in memory, in a process that may be the application's own. */
const MOST_JOBS_DRAWN = 200_000;
/** Naming a job's parents takes a read of each. */
export const MOST_PARENTS = 10_000;

/** The reads that every open page, probe and scraper repeats. */
export class Readings {
  readonly gush: Gush;
  readonly shared = new SharedReads(1000);
  readonly #ofFlows = new SharedReads(30_000);

  constructor(gush: Gush) {
    this.gush = gush;
  }

  stats(): Promise<Stats> {
    return this.shared.get('stats', () => this.gush.stats());
  }

  queues(): Promise<AgedQueue[]> {
    return this.shared.get('queues', async () => withAges(this.gush.runtime, await this.gush.queues()));
  }

  activity(range: Range): Promise<Activity> {
    return this.shared.get(`activity ${range}`, () => readActivity(this.gush.runtime, range));
  }

  isHealthy(): Promise<boolean> {
    return this.shared.get('health', () => isReachable(this.gush.runtime));
  }

  /** In a big flow, even one page may name thousands of parents. */
  jobs(flow: Flow, options: JobsOptions): Promise<JobData[]> {
    if (flow.counts.total <= BIG_FLOW) return flow.jobs(options);
    return this.#ofFlows.get(JSON.stringify([flow.id, flow.state.epoch, options]), () =>
      readJobs(this.gush.runtime, flow.state, options, MOST_PARENTS),
    );
  }

  /** It reads every job, so it is made again only when the counts have changed; at once if the epoch has too. */
  drawing(flow: Flow, showSlowest: boolean): Promise<Drawing> {
    if (flow.counts.total > MOST_JOBS_DRAWN) {
      const most = MOST_JOBS_DRAWN.toLocaleString('en');
      throw new RequestError(
        'GUSH_LIMIT',
        `The dashboard draws flows of up to ${most} jobs. Use "gush viz" for this one.`,
      );
    }
    const key = JSON.stringify([flow.id, flow.state.epoch, showSlowest]);
    return this.#ofFlows.get(
      key,
      async () => fold(await flow.graph(), { showSlowest, widest: WIDEST }),
      JSON.stringify(flow.counts),
    );
  }
}
