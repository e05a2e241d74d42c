import { NoStoreError } from '../backends/format.js';
import { openBackend } from '../backends/open.js';
import type { Gush } from '../engine/client/gush.js';
import { BackendError, FlowConflictError, isGushError } from '../engine/errors.js';
import type { Runtime } from '../engine/runtime/runtime.js';
import { convert } from './convert.js';
import { parseFlow } from './records.js';
import { RubySource } from './source.js';

export interface ImportOptions {
  /** Reads and checks everything, and stores nothing. */
  dryRun?: boolean | undefined;
  onProgress?: (done: number, total: number) => void;
}

export interface Remark {
  id: string;
  message: string;
}

export interface ImportReport {
  dryRun: boolean;
  total: number;
  /** Flows that were stored, or that a dry run would store. */
  imported: number;
  /** Flows that the backend has already, and that were left as they are. */
  existing: number;
  /** Flows that were left out, and why. */
  failed: Remark[];
  /** What was changed or decided in imported flows. */
  notes: Remark[];
}

const FLOWS_AT_ONCE = 50;

/** Copies the Ruby gem's flows from the Redis at `url`, which is only read. Each flow arrives whole or not at all. */
export async function importFromRuby(
  { runtime }: Gush,
  url: string,
  options: ImportOptions = {},
): Promise<ImportReport> {
  const { dryRun = false, onProgress } = options;
  const source = new RubySource(url);
  try {
    const ids = await source.survey();
    const isEmpty = dryRun && !(await hasStore(runtime));
    if (!isEmpty) await runtime.connection.open();
    const report: ImportReport = { dryRun, total: ids.length, imported: 0, existing: 0, failed: [], notes: [] };
    for (let done = 0; done < ids.length;) {
      const batch = ids.slice(done, done + FLOWS_AT_ONCE);
      const results = await Promise.allSettled(batch.map((id) => importFlow(runtime, source, id, { dryRun, isEmpty })));
      results.forEach((result, at) => record(report, batch[at]!, result));
      done += batch.length;
      onProgress?.(done, ids.length);
    }
    return report;
  } finally {
    source.close();
  }
}

/** Finds out without setting one up, as opening the connection would. */
async function hasStore(runtime: Runtime): Promise<boolean> {
  if (runtime.connection.isOpen) return true;
  const { target, options } = runtime.locate();
  try {
    await (await openBackend(target, { ...options, mustExist: true })).close();
    return true;
  } catch (error) {
    if (error instanceof NoStoreError) return false;
    throw error;
  }
}

/** Answers the flow's notes, or null if the backend has it already. */
async function importFlow(
  runtime: Runtime,
  source: RubySource,
  id: string,
  { dryRun, isEmpty }: { dryRun: boolean; isEmpty: boolean },
): Promise<string[] | null> {
  const flow = parseFlow(await source.read(id));
  const existing = isEmpty ? null : await runtime.connection.readFlow(id);
  if (existing?.name === flow.class) return null;
  if (existing) throw new FlowConflictError(`Its id belongs to a flow of ${existing.name}, not ${flow.class}.`);
  const write = convert(runtime, flow);
  return dryRun || (await runtime.send(write)).is === 'ok' ? flow.notes : null;
}

function record(report: ImportReport, id: string, result: PromiseSettledResult<string[] | null>): void {
  if (result.status === 'rejected') {
    const error: unknown = result.reason;
    // A server's trouble is not this flow's, and would be every other's too.
    if (!isGushError(error) || error instanceof BackendError) throw error;
    report.failed.push({ id, message: error.message });
  } else if (result.value === null) report.existing++;
  else {
    report.imported++;
    for (const message of new Set(result.value)) report.notes.push({ id, message });
  }
}
