import { Flags } from '@oclif/core';
import { GushCommand } from '../cli/command.js';
import { optional, ttlFlag } from '../cli/inputs.js';
import { print, printJson } from '../cli/output.js';
import { plural } from '../cli/text.js';
import { timeFact } from '../cli/views/flow.js';
import { titleOf } from '../cli/views/states.js';
import type { Flow } from '../engine/client/flow.js';

export default class Expire extends GushCommand<typeof Expire> {
  static override summary = 'Delete flows that are past their ttl, or set a ttl.';
  static override description =
    'Nothing else deletes expired flows, so run it from cron. It is silent unless on a terminal, or with --json or --dry-run.';
  static override examples = ['gush expire', 'gush expire --dry-run', 'gush expire 3f2a9c1e --ttl 30d'];
  static override args = { id: optional('The id of the flow whose ttl to set.') };
  static override flags = {
    ttl: ttlFlag({ summary: 'With ID: how long to keep it, such as 7d, or never.' }),
    'dry-run': Flags.boolean({ summary: 'Print what would be deleted, and delete nothing.', exclusive: ['ttl'] }),
  };

  async run(): Promise<void> {
    const { id } = this.args;
    const { ttl, json, 'dry-run': dryRun } = this.flags;
    if ((id === undefined) !== (ttl === undefined))
      throw this.misuse("To set a flow's ttl, give both its ID and --ttl.");
    const session = await this.open();
    if (id !== undefined) return this.#tellExpiry(await (await session.find(id)).expire(ttl!));
    const onFlow = (flow: Flow): void => {
      if (dryRun && !json) print(`Would delete ${titleOf(flow)}`);
    };
    const expired = await session.gush.expire({ dryRun, onFlow });
    if (json) printJson({ expired });
    else if (dryRun || process.stdout.isTTY)
      print(`${dryRun ? 'Would delete' : 'Deleted'} ${plural(expired, 'expired flow')}.`);
  }

  #tellExpiry(flow: Flow): void {
    if (this.flags.json) return printJson(flow);
    const { ttl } = this.flags;
    const kept = ttl === 'never' || ttl === '-1' ? 'never expires' : `expires ${ttl} after it ends`;
    if (process.stdout.isTTY)
      print(`${titleOf(flow)} ${flow.expiresAt ? `expires ${timeFact(flow.expiresAt)}` : kept}`);
  }
}
