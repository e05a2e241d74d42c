import { type BackendOptions, FORMAT_VERSION } from '../engine/backend.js';
import { FormatError } from '../engine/errors.js';

/** A store was opened with `mustExist`, and has not been set up. */
export class NoStoreError extends FormatError {}

export type Opening = Pick<BackendOptions, 'forMigration' | 'mustExist'>;

/** Refuses a stored format that this release cannot use. Version 0 is an empty store. */
export function checkFormat(version: number, address: string, { forMigration, mustExist }: Opening): void {
  if (version === 0 && mustExist) throw new NoStoreError(`There is no store at ${address}.`);
  if (version > FORMAT_VERSION) {
    throw new FormatError(
      `The data at ${address} has format ${version}, and this gush reads format ${FORMAT_VERSION}. Upgrade gush.`,
    );
  }
  if (version > 0 && version < FORMAT_VERSION && !forMigration) {
    throw new FormatError(`The data at ${address} has the older format ${version}. Run "gush migrate".`);
  }
}
