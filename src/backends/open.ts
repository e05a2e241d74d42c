import type { Backend, BackendOptions, OpenBackend, Target } from '../engine/backend.js';

/** Loads only the driver that the target needs: each costs tens of milliseconds. */
function load(target: Target): Promise<{ default: OpenBackend }> {
  if (target.kind === 'custom') return import(target.module);
  if (target.kind === 'sqlite') return import('./sqlite/index.js');
  return target.kind === 'redis' ? import('./redis/index.js') : import('./postgres/index.js');
}

export async function openBackend(target: Target, options: BackendOptions): Promise<Backend> {
  const { default: open } = await load(target);
  return open(target, options);
}
