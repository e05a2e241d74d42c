import { randomUUID } from 'node:crypto';
import type { Tally, Verdict, Write } from '../../engine/backend.js';
import { BackendError } from '../../engine/errors.js';
import { kindsAmong, rareStates } from './hints.js';
import type { Keyspace } from './keyspace.js';
import { type Plan, planWrite, pushHeader } from './plan.js';
import { unpackNumbers } from './rows.js';
import { CALL_WEIGHT, split, weigh } from './split.js';

/** Applies writes in order, in as few script calls as keeps each one short. */
export async function applyWrites(keyspace: Keyspace, writes: Write[]): Promise<Verdict[]> {
  const weights = writes.map(weigh);
  const verdicts: Verdict[] = [];
  while (verdicts.length < writes.length) {
    const from = verdicts.length;
    let to = from;
    let weight = 0;
    while (to < writes.length && (weight += weights[to]!) <= CALL_WEIGHT) to++;
    if (to === from) verdicts.push(await applyLarge(keyspace, writes[from]!));
    else verdicts.push(...(await applyBatch(keyspace, writes.slice(from, to))));
  }
  return verdicts;
}

/** May answer only the first few. */
function applyBatch(keyspace: Keyspace, writes: Write[]): Promise<Verdict[]> {
  // V8 learns to put a literal straight into its old space, where it would keep every value alive long after the call.
  const args = Array.of(keyspace.channel);
  for (const write of writes) {
    const at = args.length;
    pushHeader(write, args);
    args[at] = JSON.stringify(annotate(planWrite(withCountsAdded(write), args), write));
  }
  return send(keyspace, args, writes.every(onlyFrees));
}

/** Stages the bulk of a write, commits it with the guarded rest, and then drains it. */
async function applyLarge(keyspace: Keyspace, write: Write): Promise<Verdict> {
  const { first, parts, journal } = split(withCountsAdded(write));
  const frees = onlyFrees(write);
  const stage = randomUUID();
  let staged = 0;
  try {
    for (const part of parts) {
      const args = [stage, '', ''];
      args[2] = JSON.stringify(planWrite(part, args));
      args[1] = `${args.length - 3}`;
      await keyspace.run('stage', args, frees);
      staged += args.length - 1;
    }
    const args = [keyspace.channel];
    pushHeader(first, args);
    const plan = annotate(planWrite(first, args), write);
    args[1] = JSON.stringify(staged > 0 ? { ...plan, stage, staged, journal } : plan);
    const verdict = (await send(keyspace, args, frees))[0]!;
    if (verdict.is === 'ok' && staged > 0 && (await keyspace.drain(write.flow))) verdict.granted = true;
    return verdict;
  } catch (error) {
    // It would expire, but a Redis that it has filled needs the room now.
    keyspace.call((client) => client.unlink(`${keyspace.prefix}stage:${stage}`)).catch(() => {});
    throw error;
  }
}

/** Adds what a plan must say of its write as a whole, however that is split. */
function annotate(plan: Plan, write: Write): Plan {
  const { insert, counters, count, create } = write;
  const rare = rareStates(write);
  if (rare) plan.rare = rare;
  if (insert?.length) plan.kinds = kindsAmong(insert);
  if (counters && !create) plan.resetCounters = true;
  if (counters && count)
    plan.counted = countsOn(counters, count)
      .map(([, sum]) => sum)
      .join(',');
  return plan;
}

/** A count on counters that the same write sets is done here. */
function withCountsAdded(write: Write): Write {
  const { counters, count } = write;
  if (!counters || !count) return write;
  return { ...write, counters: { ...counters, ...Object.fromEntries(countsOn(counters, count)) }, count: undefined };
}

function countsOn(counters: Record<string, number>, count: [string, number][]): [string, number][] {
  return count.map(([key, amount]) => [key, (Object.hasOwn(counters, key) ? counters[key]! : 0) + amount]);
}

/** Such writes are how a full Redis is emptied, so it must accept them. */
function onlyFrees(write: Write): boolean {
  if (write.open?.length || write.join?.length || write.rewrite?.length) return false;
  if (write.remove) return true;
  return !(write.head || write.insert?.length || write.update?.length || write.counters || write.count?.length);
}

async function send(keyspace: Keyspace, args: string[], frees: boolean): Promise<Verdict[]> {
  return (await keyspace.run('write', args, frees)).rest((reply) => toVerdict(reply.text()));
}

function toVerdict(text: string): Verdict {
  if (text === 'ok') return { is: 'ok', counted: [], granted: false };
  if (text === 'revoked' || text === 'exists' || text === 'stale') return { is: text };
  if (text.startsWith('overlap|')) return { is: 'overlap', flow: text.slice('overlap|'.length) };
  if (text === 'unstaged') {
    throw new BackendError('Redis lost part of a large write before it was committed.', { transient: true });
  }
  const [, granted, counted, tally] = /^ok\|(1?)\|([^|]*)\|(.*)$/s.exec(text)!;
  const verdict: Verdict = { is: 'ok', counted: unpackNumbers(counted!), granted: granted === '1' };
  if (tally) verdict.tally = JSON.parse(tally) as Tally;
  return verdict;
}
