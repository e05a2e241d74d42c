import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { Flags } from '@oclif/core';
import { GushCommand } from '../cli/command.js';
import { durationFlag } from '../cli/inputs.js';
import { openInViewer } from '../cli/open.js';
import { hint, print, toJson } from '../cli/output.js';
import { portFlag } from '../cli/serving.js';
import { onInterrupt } from '../cli/signals.js';
import { dashboard, type DashboardOptions } from '../dashboard/index.js';
import { listen } from '../dashboard/listen.js';
import { checkObject } from '../engine/values/check.js';
import { exportOf } from '../gushfile/load.js';

export default class Dashboard extends GushCommand<typeof Dashboard> {
  static override summary = 'Serve the web dashboard, the HTTP API and metrics.';
  static override description =
    'It prints the link to open. Without a token, it makes one and puts it in the link. Panels, scripts and other settings come from what the Gushfile exports as "dashboard".';
  static override examples = ['gush dashboard --open', 'gush dashboard --host 0.0.0.0 --port 8080 --read-only'];
  static override flags = {
    port: portFlag({ char: 'p', default: 4874, summary: 'The port; 0 takes any free one.' }),
    host: Flags.string({ default: '127.0.0.1', helpValue: 'ADDRESS', summary: 'The address to listen on.' }),
    token: Flags.string({ env: 'GUSH_DASHBOARD_TOKEN', helpValue: 'TOKEN', summary: 'The secret that callers need.' }),
    'read-only': Flags.boolean({ summary: 'Refuse every change.' }),
    refresh: durationFlag({ summary: 'How often an open page asks for news. The default is 3s.' }),
    open: Flags.boolean({ summary: 'Open the link in a browser.' }),
  };

  async run(): Promise<void> {
    const { flags } = this;
    const { gush } = await this.open({ store: true });
    const settings: DashboardOptions = checkObject(exportOf(gush, 'dashboard') ?? {}, "The Gushfile's dashboard");
    const given = flags.token ?? settings.token;
    const token = given ?? randomBytes(24).toString('base64url');
    const handler = dashboard(gush, {
      ...settings,
      token,
      readOnly: flags['read-only'] || settings.readOnly,
      refresh: flags.refresh ?? settings.refresh,
    });
    // A wrong URL or an unreachable backend is told here, and not first in the browser.
    await gush.workers();
    const interrupted = once(onInterrupt(), 'abort');
    const server = await listen(handler, flags.host, flags.port);
    const address = new URL(`${settings.basePath?.replace(/\/$/, '') ?? ''}/`, server.url).href;
    const link = `${address}?token=${encodeURIComponent(token)}`;
    // A token that was given outlives this process, so it stays out of the logs.
    const shown = given === undefined ? { url: link, token } : { url: address };
    print(flags.json ? toJson({ ...shown, host: server.host, port: server.port }) : shown.url);
    if (!server.isLoopback) hint('Other machines can reach this, and it speaks plain HTTP. Put it behind TLS.');
    hint(`${given === undefined ? 'Open this link.' : 'Open this link and sign in with the token.'} Ctrl-C stops it.`);
    if (flags.open) await openInViewer(link);
    await interrupted;
    await server.close();
  }
}
