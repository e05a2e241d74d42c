import type { Backend, BackendOptions, OpenBackend, Target } from '../engine/backend.js';

/** Loads only the driver that the target needs: each costs tens of milliseconds. */
export async function openBackend(target: Target, options: BackendOptions): Promise<Backend> {
  const specifier = target.kind === 'custom' ? target.module : `./${target.kind}/index.js`;
  const { default: open } = (await import(specifier)) as { default: OpenBackend };
  return open(target, options);
}
