import { GushCommand } from '../cli/command.js';
import { optional } from '../cli/inputs.js';
import { hint } from '../cli/output.js';
import { reportFlows } from '../cli/report.js';
import { filterFlags, queryOf } from '../cli/selection.js';
import type { ListOptions } from '../engine/client/listing.js';

const NEWEST = 100;

function rangeOf(start: number, stop: number, total: number): ListOptions {
  const position = (index: number): number => (index < 0 ? total + index : index);
  const offset = Math.max(0, position(start));
  return { order: 'asc', offset, limit: Math.max(0, position(stop) - offset + 1) };
}

export default class List extends GushCommand<typeof List> {
  static override summary = 'List flows, the newest 100 by default.';
  static override description =
    'Flows are printed newest first. START and STOP count from 0 in order of creation, or from the end if negative; both are included, and the flows are then printed in that order.';
  static override examples = [
    'gush list',
    'gush list --status failed --since 2h',
    'gush list --waiting',
    'gush list -99 -1',
    'gush list 0 -1 --json',
  ];
  static override args = {
    start: optional('The index of the first flow.'),
    stop: optional('The index of the last flow; -1 by default.'),
  };
  static override flags = filterFlags;

  async run(): Promise<void> {
    const [start, stop = -1] = [this.args.start, this.args.stop].map((word) => this.#indexOf(word));
    const session = await this.open();
    const { gush } = session;
    const query = queryOf(this.flags);
    // One more shows whether there are others, where counting a large store would take as long as all the rest.
    const flows = await gush.list({
      ...query,
      ...(start === undefined ? { limit: NEWEST + 1 } : rangeOf(start, stop, await gush.count(query))),
    });
    const hasMore = start === undefined && flows.splice(NEWEST).length > 0;
    await reportFlows(session, flows);
    if (this.flags.json) return;
    if (flows.length === 0) hint('No flows.');
    else if (hasMore) hint(`These are the newest ${NEWEST}. Add 0 -1 for all.`);
  }

  #indexOf(word: string | undefined): number | undefined {
    if (word === undefined) return undefined;
    if (/^-?\d{1,15}$/.test(word)) return Number(word);
    throw this.misuse(`START and STOP must be whole numbers, not "${word}". To filter, use --status or --name.`);
  }
}
