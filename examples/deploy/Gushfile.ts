/**
 * Builds a release for each target, waits for a sign-off, switches to the release and checks it. If the check fails,
 * the switch is rolled back. The "servers" are files in out/.
 *
 *   gush run Deploy 1.0.0           # asks for the sign-off; from elsewhere: gush approve <id> sign-off
 *   gush run Deploy 1.1.0-broken    # fails its check, and goes back to 1.0.0
 */
import { existsSync } from 'node:fs';
import { mkdir, readFile, rm, writeFile } from 'node:fs/promises';
import { fileURLToPath } from 'node:url';
import { Job, Workflow } from 'gush';

const out = new URL('out/', import.meta.url);
const live = new URL('live', out);

const TARGETS = ['linux', 'darwin'].flatMap((os) => ['x64', 'arm64'].map((cpu) => ({ name: `${os}-${cpu}` })));

export class Build extends Job<{ version: string }, { name: string }> {
  async perform() {
    const { version } = this.params;
    const file = new URL(encodeURIComponent(`app-${version}-${this.item.name}.cjs`), out);
    const program = version.endsWith('-broken') ? 'process.exit(1);' : `console.log(${JSON.stringify(version)});`;
    await mkdir(out, { recursive: true });
    await writeFile(file, program);
    return fileURLToPath(file);
  }
}

/** A job of its own, so that a `Switch` that runs twice cannot take its own release for the one before. */
export class ReadLive extends Job {
  async perform() {
    return existsSync(live) ? readFile(live, 'utf8') : null;
  }
}

type Change = { version: string; previous: string | null };

export class Switch extends Job<Change> {
  async perform() {
    await writeFile(live, this.params.version);
  }
}

export class RollBack extends Job<Change> {
  async perform() {
    const { previous } = this.params;
    await (previous === null ? rm(live, { force: true }) : writeFile(live, previous));
  }
}

export class Check extends Job<{ program: string }> {
  async perform() {
    const { stdout } = await this.exec(process.execPath, [this.params.program]);
    return `${stdout.trim()} is live`;
  }
}

export class Deploy extends Workflow {
  configure(version: string) {
    const builds = this.map(Build, { over: TARGETS, key: 'name', concurrency: 2, params: { version } });
    const signOff = this.gate('sign-off', { after: builds, timeout: '1d' });
    const previous = this.run(ReadLive, { after: signOff });
    const switched = this.run(Switch, {
      params: { version, previous },
      compensate: { job: RollBack, evenIfFailed: true },
    });
    return this.run(Check, { after: switched, params: { program: builds.pick(0) } });
  }
}
