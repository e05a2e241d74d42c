import type { Runtime } from '../runtime/runtime.js';
import * as ledger from './ledger.js';
import type { Activity, ClassActivity } from './report.js';
import { flushActivity } from './recorder.js';

async function readLedgers(runtime: Runtime, keys: string[]): Promise<ledger.Sums[][]> {
  await flushActivity(runtime);
  const entries = await runtime.connection.store((store) => store.readEntries(ledger.ACTIVITY, keys));
  const byKey = new Map(entries.map(({ key, value }) => [key, (JSON.parse(value) as ledger.Ledger).sums]));
  return keys.map((key) => byKey.get(key) ?? []);
}

/** Sums that only grow. */
export async function readTotals(runtime: Runtime): Promise<ledger.Sums[]> {
  return (await readLedgers(runtime, [ledger.TOTAL.key]))[0]!;
}

export async function readActivity(runtime: Runtime, range: ledger.Range): Promise<Activity> {
  await runtime.connection.open();
  const { step, steps } = ledger.RANGES[range];
  const latest = Math.floor(runtime.now() / step);
  const times = Array.from({ length: steps }, (_, at) => (latest - steps + 1 + at) * step);
  const ledgers = await readLedgers(
    runtime,
    times.map((time) => ledger.keyOf(range, time)),
  );
  const sheet = new ledger.Sheet();
  const points = ledgers.map((sums, at) => {
    const point = { at: new Date(times[at]!).toISOString(), ...ledger.noOutcomes() };
    for (const row of sums) ledger.addOutcomes(point, row);
    sheet.add(sums);
    return point;
  });
  return { range, step, points, classes: sheet.rows.map(summarize).sort((a, b) => b.totalMs - a.totalMs) };
}

function summarize({ bins, ...sums }: ledger.Sums): ClassActivity {
  const attempts = bins.reduce((sum, count) => sum + count);
  let seen = 0;
  const bound = ledger.BINS[bins.findIndex((count) => (seen += count) >= 0.95 * attempts)] ?? Infinity;
  return { ...sums, attempts, meanMs: sums.totalMs / attempts, p95Ms: Math.min(bound, sums.longestMs) };
}
