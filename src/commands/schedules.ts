import { GushCommand } from '../cli/command.js';
import { choose, optional } from '../cli/inputs.js';
import { hint, paint, print, printJsonArray } from '../cli/output.js';
import { announceNew } from '../cli/starting.js';
import { clean, moment, shortId } from '../cli/text.js';
import { table } from '../cli/views/table.js';
import type { ScheduleData } from '../engine/data.js';

function lastOf({ last, queued }: ScheduleData): string {
  if (!last) return '';
  const { at, outcome, flowId: id, error } = last;
  const result =
    outcome === 'failed'
      ? paint.red(clean(`failed: ${error}`))
      : outcome === 'skipped'
        ? paint.yellow(outcome)
        : shortId(id ?? '');
  return `${moment(at)} ${result}${queued > 0 ? `, ${queued} queued` : ''}`;
}

function rowOf(schedule: ScheduleData): string[] {
  const { name, workflow, cron, timezone, paused, nextAt } = schedule;
  return [
    clean(name),
    clean(workflow),
    clean(`${cron} ${timezone}`),
    paused ? paint.yellow('paused') : moment(nextAt),
    lastOf(schedule),
  ];
}

export default class Schedules extends GushCommand<typeof Schedules> {
  static override summary = 'List the schedules, or pause, resume or trigger one.';
  static override description =
    'The Gushfile defines them, and any running worker fires them. Triggering one starts its flow now, and prints the id.';
  static override examples = ['gush schedules', 'gush schedules pause nightly', 'gush schedules trigger nightly'];
  static override args = { action: optional('pause, resume or trigger.'), name: optional('The name of a schedule.') };

  async run(): Promise<void> {
    const { action: word, name } = this.args;
    const action = word === undefined ? undefined : choose(word, ['pause', 'resume', 'trigger'], 'action');
    if (action && name === undefined) throw this.misuse(`Name the schedule to ${action}.`);
    const session = await this.open({ classes: true, store: action !== undefined });
    const { gush } = session;
    if (action === 'trigger') return announceNew(session, await gush.triggerSchedule(name!));
    if (action) await gush[`${action}Schedule`](name!);
    const schedules = (await gush.schedules()).filter((schedule) => !action || schedule.name === name);
    if (this.flags.json) await printJsonArray(schedules);
    else if (schedules.length === 0) hint('The Gushfile has no schedule. Add one with gush.schedule().');
    else print(table(schedules.map(rowOf), { header: ['SCHEDULE', 'WORKFLOW', 'CRON', 'NEXT', 'LAST'] }));
  }
}
