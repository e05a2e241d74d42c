/** A backend as a user would plug it in. It borrows SQLite for storage, and notes each write in a file. */
import { appendFileSync } from 'node:fs';
import openSqlite from '../../dist/backends/sqlite/index.js';

export default async function open({ options: { path, journal, losesJobs } }, settings) {
  const backend = await openSqlite({ kind: 'sqlite', path }, settings);
  const write = backend.store.write.bind(backend.store);
  backend.store.write = (writes) => {
    if (journal) appendFileSync(journal, writes.map(({ flow }) => `${flow}\n`).join(''));
    return write(losesJobs ? writes.map((one) => ({ ...one, insert: undefined })) : writes);
  };
  return backend;
}
