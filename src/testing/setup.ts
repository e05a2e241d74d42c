import { Gush } from '../engine/client/gush.js';
import type { Settings } from '../engine/runtime/settings.js';
import { checkObject } from '../engine/values/check.js';

export interface Setup {
  /** What `this.use(name)` gives. */
  resources?: Record<string, unknown>;
  /** Settings such as `serializer` or `maxPayload`. The backend is always in memory. */
  settings?: Omit<Settings, 'url' | 'connection' | 'backend'>;
}

export function testGush({ resources = {}, settings }: Setup): Gush {
  const gush = new Gush({ logger: 'silent', shutdownGrace: '0s', ...settings, url: 'sqlite::memory:' });
  gush.runtime.stubsExternals = true;
  for (const [name, value] of Object.entries(checkObject(resources, 'resources'))) gush.resource(name, () => value);
  return gush;
}
