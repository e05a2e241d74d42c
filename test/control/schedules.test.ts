import { FlowOverlapError, Gush, Job, Workflow } from 'gush';
import { describe, expect, test, vi } from 'vitest';
import { accrue, defineSchedule, type ScheduleState } from '../../dist/engine/schedules/schedule.js';
import { memoryGush, onEachBackend } from '../support/backends.ts';

class Echo extends Job<{ at: string }> {
  perform() {
    return this.params.at;
  }
}
class Tick extends Workflow {
  configure(at: string) {
    this.run(Echo, { params: { at } });
  }
}
class Held extends Workflow {
  configure() {
    this.gate('go');
  }
}

const EVERY_SECOND = '* * * * * *';
const soon = { timeout: 20_000 };
const iso = (time: number) => new Date(time).toISOString();

onEachBackend((backend) => {
  test('three workers start one flow for each time, with arguments from that time', async () => {
    const calls: string[] = [];
    const all = [backend.gush(), backend.gush(), backend.gush()];
    for (const gush of all) {
      const args = (at: Date): [string] => (calls.push(at.toISOString()), [at.toISOString()]);
      await gush.register(Echo).schedule('tick', Tick, { cron: EVERY_SECOND, overlap: 'allow', args }).worker();
    }
    await expect.poll(() => all[0]!.count({ status: 'finished' }), soon).toBeGreaterThanOrEqual(3);
    const flows = await all[0]!.list({ status: 'finished' });
    for (const flow of flows) expect(flow.id).toBe(`tick@${flow.output as string}`);
    expect(new Set(calls).size).toBe(calls.length);
  });

  test('pausing is shared, and a paused schedule can still be triggered', async () => {
    const [gush, other] = [backend.gush(), backend.gush()];
    for (const each of [gush, other]) each.schedule('nightly', Held, { cron: '30 2 * * *', timezone: 'Europe/Warsaw' });
    expect(await gush.schedules()).toMatchObject([{ name: 'nightly', workflow: 'Held', paused: false, last: null }]);
    await gush.pauseSchedule('nightly');
    const flow = await other.triggerSchedule('nightly');
    expect(await gush.schedules()).toMatchObject([{ paused: true, nextAt: null, last: { flowId: flow.id } }]);
    await expect(gush.triggerSchedule('nightly')).rejects.toThrow(FlowOverlapError);
    await other.resumeSchedule('nightly');
    expect((await gush.schedules())[0]!.nextAt).toMatch(/:30:00\.000Z$/);
  });

  test('a schedule that the code no longer has stops firing', async () => {
    const old = backend.gush().schedule('gone', Held, { cron: EVERY_SECOND, overlap: 'allow' });
    await old.worker();
    await expect.poll(() => old.count(), soon).toBeGreaterThan(0);
    await old.close();
    const current = backend.gush().register(Echo);
    current.schedule('kept', Tick, { cron: EVERY_SECOND, overlap: 'allow', args: ['now'] });
    const before = await current.count({ name: 'Held' });
    await current.worker();
    await expect.poll(() => current.count({ name: 'Tick' }), soon).toBeGreaterThanOrEqual(2);
    expect(await current.count({ name: 'Held' })).toBe(before);
  });
});

describe.concurrent('while the last flow has not ended', () => {
  async function overlapping(overlap: 'skip' | 'queue' | 'replace', onFinished: (fn: () => Promise<void>) => void) {
    const gush = new Gush({ url: 'sqlite::memory:', logger: 'silent' });
    onFinished(() => gush.close());
    await gush.schedule('s', Held, { cron: EVERY_SECOND, overlap }).worker();
    return gush;
  }

  test('skip starts no other', async ({ expect, onTestFinished }) => {
    const gush = await overlapping('skip', onTestFinished);
    await expect.poll(async () => (await gush.schedules())[0]!.last?.outcome, soon).toBe('skipped');
    expect(await gush.count()).toBe(1);
  });

  test('queue starts the next when it ends', async ({ expect, onTestFinished }) => {
    const gush = await overlapping('queue', onTestFinished);
    await expect.poll(async () => (await gush.schedules())[0]!.queued, soon).toBeGreaterThanOrEqual(2);
    const flows = await gush.list();
    expect(flows).toHaveLength(1);
    await flows[0]!.approve('go');
    await expect.poll(() => gush.count(), soon).toBe(2);
    const [second, first] = (await gush.list()).map(({ id }) => Date.parse(id.slice('s@'.length)));
    expect(second! - first!).toBe(1000);
  });

  test('replace cancels it', async ({ expect, onTestFinished }) => {
    const gush = await overlapping('replace', onTestFinished);
    await expect.poll(() => gush.count({ status: 'cancelled' }), soon).toBeGreaterThanOrEqual(2);
    expect(await gush.count({ status: 'running' })).toBeLessThanOrEqual(1);
  });
});

describe('the times that are owed', () => {
  /** The times that fire if a worker looks every five minutes. */
  function fired(cron: string, from: string, days: number) {
    const schedule = defineSchedule('s', 'Tick', { cron, timezone: 'America/New_York' });
    let state: ScheduleState = { cursor: Date.parse(from), owed: [] };
    const times = [];
    for (let now = state.cursor; now < Date.parse(from) + days * 86_400_000; now += 300_000) {
      state = accrue(schedule, state, now, false);
      times.push(...state.owed.splice(0).map((time) => iso(time).slice(5, 16)));
    }
    return times;
  }

  test.each([
    ['30 1 * * *', '2027-03-13', ['03-13T06:30', '03-14T06:30', '03-15T05:30']],
    ['30 2 * * *', '2027-03-13', ['03-13T07:30', '03-14T07:30', '03-15T06:30']],
    ['30 1 * * *', '2027-11-06', ['11-06T05:30', '11-07T05:30', '11-08T06:30']],
    ['30 2 * * *', '2027-11-06', ['11-06T06:30', '11-07T07:30', '11-08T07:30']],
  ])('%s in New York fires once a day across the clock change after %s', (cron, from, expected) => {
    expect(fired(cron, from, 3)).toEqual(expected);
  });

  const afterOutage = (catchUp: boolean | string | undefined, now: string) => {
    const schedule = defineSchedule('s', 'Tick', { cron: '0 * * * *', catchUp });
    const state = { cursor: Date.parse('2027-01-01T00:00Z'), owed: [] };
    return accrue(schedule, state, Date.parse(`2027-01-01T${now}Z`), false).owed.map((time) => iso(time).slice(11, 16));
  };

  test('missed times are dropped, unless one has only just passed', () => {
    expect(afterOutage(undefined, '03:30')).toEqual([]);
    expect(afterOutage(undefined, '03:00:20')).toEqual(['03:00']);
  });

  test('catchUp makes up for all of them, or those within its duration', () => {
    expect(afterOutage(true, '03:30')).toEqual(['01:00', '02:00', '03:00']);
    expect(afterOutage('2h', '03:30')).toEqual(['02:00', '03:00']);
  });
});

test('a time whose flow cannot be made is recorded, and the schedule goes on', async () => {
  const gush = memoryGush().register(Echo);
  let calls = 0;
  const args = (): [string] => {
    if (++calls === 1) throw new RangeError('not yet');
    return ['ok'];
  };
  await gush.schedule('s', Tick, { cron: EVERY_SECOND, args }).worker();
  await expect.poll(async () => (await gush.schedules())[0]!.last?.error, soon).toBe('RangeError');
  await expect.poll(() => gush.count({ status: 'finished' }), soon).toBeGreaterThan(0);
});

test.each([
  [{ cron: '* * *' }, 'five fields'],
  [{ cron: '61 * * * *' }, "The cron '61 * * * *' of the schedule s is not valid"],
  [{ cron: '@daily', timezone: 'Mars/Olympus' }, 'IANA name'],
  [{ cron: '@daily', overlap: 'que' }, 'Did you mean "queue"?'],
  [{ cron: '@daily', catchup: true }, 'Did you mean "catchUp"?'],
  [{ cron: '@daily', ttl: 7 }, 'duration with a unit'],
])('%j is refused', (options, message) => {
  expect(() => memoryGush().schedule('s', Held, options as never)).toThrow(message);
});

test('a time whose flow another worker has just made, with other arguments, counts as started', async () => {
  const gush = memoryGush();
  const args = async (at: Date): Promise<[string]> => {
    await gush.pauseSchedule('tick');
    await gush.start(Tick, { id: `tick@${at.toISOString()}`, args: ['theirs'] });
    return ['ours'];
  };
  await gush.schedule('tick', Tick, { cron: EVERY_SECOND, args }).worker();
  const last = await vi.waitUntil(async () => (await gush.schedules())[0]!.last, soon);
  expect(last.outcome).toBe('started');
  expect(await (await gush.find(last.flowId!)).result()).toBe('theirs');
});
