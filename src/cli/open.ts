import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { hint } from './output.js';

const OPENERS: Partial<Record<NodeJS.Platform, string>> = { darwin: 'open', win32: 'explorer' };

/** Hands an absolute path or a URL to the desktop. On a machine that has none, it says so and carries on. */
export async function openInViewer(target: string): Promise<void> {
  const opener = OPENERS[process.platform] ?? 'xdg-open';
  const child = spawn(opener, [target], { detached: true, stdio: 'ignore' });
  child.unref();
  await once(child, 'spawn').catch(() => hint(`Cannot open it, as this machine has no ${opener}.`));
}
