import { randomUUID } from 'node:crypto';
import type { Tally, Verdict, Write } from '../../engine/backend.js';
import { BackendError } from '../../engine/errors.js';
import { flowHints } from './hints.js';
import type { Keyspace } from './keyspace.js';
import { type Plan, planWrite } from './plan.js';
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
  const args = [keyspace.channel, ''];
  const plans = writes.map((write) => {
    const { settled, notes } = annotate(write);
    const plan = planWrite(settled, args);
    return notes.rare || notes.kinds || settled.counters ? Object.assign(plan, notes) : plan;
  });
  return send(keyspace, plans, args, writes.every(onlyFrees));
}

/** Stages the bulk of a write, commits it with the guarded rest, and then drains it. */
async function applyLarge(keyspace: Keyspace, write: Write): Promise<Verdict> {
  const { settled, notes } = annotate(write);
  const { first, parts, journal } = split(settled);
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
    const args = [keyspace.channel, ''];
    const plan = Object.assign(planWrite(first, args), notes, staged > 0 ? { stage, staged, journal } : {});
    const verdict = (await send(keyspace, [plan], args, frees))[0]!;
    if (verdict.is === 'ok' && staged > 0 && (await keyspace.drain(write.flow))) verdict.granted = true;
    return verdict;
  } catch (error) {
    // It would expire, but a Redis that it has filled needs the room now.
    keyspace.call((client) => client.unlink(`${keyspace.prefix}stage:${stage}`)).catch(() => {});
    throw error;
  }
}

/** What the plan must say of the write as a whole, however it is split. A count on new counters is done here. */
function annotate(write: Write): { settled: Write; notes: Partial<Plan> } {
  const notes: Partial<Plan> = flowHints(write);
  if (write.counters && !write.create) notes.resetCounters = true;
  if (!write.counters || !write.count) return { settled: write, notes };
  const counters = new Map(Object.entries(write.counters));
  for (const [key, amount] of write.count) counters.set(key, (counters.get(key) ?? 0) + amount);
  notes.counted = write.count.map(([key]) => counters.get(key)).join(',');
  return { settled: { ...write, counters: Object.fromEntries(counters), count: undefined }, notes };
}

/** Such writes are how a full Redis is emptied, so it must accept them. */
function onlyFrees(write: Write): boolean {
  if (write.open?.length || write.join?.length || write.rewrite?.length) return false;
  if (write.remove) return true;
  return !(write.head || write.insert?.length || write.update?.length || write.counters || write.count?.length);
}

async function send(keyspace: Keyspace, plans: Plan[], args: string[], frees: boolean): Promise<Verdict[]> {
  args[1] = JSON.stringify(plans);
  return (await keyspace.run('write', args, frees)).rest((reply) => toVerdict(reply.text()));
}

function toVerdict(text: string): Verdict {
  if (text === 'ok') return { is: 'ok', counted: [], granted: false };
  if (text === 'revoked' || text === 'exists' || text === 'stale') return { is: text };
  if (text.startsWith('overlap|')) return { is: 'overlap', flow: text.slice('overlap|'.length) };
  if (text === 'unstaged') {
    throw new BackendError('Redis lost part of a large write before it was committed.', { transient: true });
  }
  const [, granted, counted = '', ...rest] = text.split('|');
  const verdict: Verdict = { is: 'ok', counted: unpackNumbers(counted), granted: granted === '1' };
  if (rest[0]) verdict.tally = JSON.parse(rest.join('|')) as Tally;
  return verdict;
}
