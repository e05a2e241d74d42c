import * as gush from 'gush';
import { businessHours, dayOfWeek, featureFlag, Job, paramsMatch, timeWindow, Workflow } from 'gush';
import { expect, test, vi } from 'vitest';
import { admission } from '../../dist/engine/admission/admission.js';
import { memoryGush } from '../support/backends.ts';

class Mail extends Job<{ plan?: string }> {
  perform() {
    return 'sent';
  }
}
class Audit extends Job {
  perform() {}
}
class Campaign extends Workflow {
  configure() {
    this.run(Audit, { after: this.run(Mail) });
    this.run(Audit);
  }
}

test('a skipped job is not stored, and tryEnqueue gives null', async () => {
  const client = memoryGush();
  const undo = client.admit(Mail, paramsMatch({ plan: 'pro' }));
  expect(await client.tryEnqueue(Mail, { params: { plan: 'free' } })).toBeNull();
  await expect(client.enqueue(Mail)).rejects.toThrow(gush.AdmissionSkippedError);
  expect(await client.count()).toBe(0);
  expect(await client.tryEnqueue(Mail, { params: { plan: 'pro' } })).toMatchObject({ status: 'running' });
  undo();
  expect(await client.tryEnqueue(Mail)).not.toBeNull();
});

test('inside a workflow it is skipped in its turn, with the reason', async () => {
  const client = memoryGush();
  client.admit(Mail, featureFlag('mail', { isOn: async () => false }));
  await client.worker();
  const jobs = await (await (await client.start(Campaign)).wait()).jobs();
  expect(jobs.map(({ state }) => state)).toEqual(['skipped', 'skipped', 'succeeded']);
  expect(jobs[0]!.reason).toBe('the flag mail is off');
});

test('a rejection refuses the whole flow', async () => {
  const client = memoryGush();
  client.admit(Mail, () => ({ reject: 'over quota' }));
  await expect(client.tryStart(Campaign)).rejects.toThrow(
    new gush.AdmissionRejectedError('Mail was rejected: over quota.'),
  );
  expect(await client.count()).toBe(0);
});

test.each([
  [Mail, { waiting: 1, enqueued: 1 }],
  [Campaign, { waiting: 2 }],
])('a deferral of %o holds its jobs back', async (runnable, counts) => {
  const client = memoryGush();
  client.admit(runnable, ({ at }) => ({ defer: new Date(at.getTime() + 7_200_000) }));
  const flow = await client.start(Campaign);
  expect(flow.counts).toEqual({ total: 3, pending: 1, ...counts });
  expect((await flow.job('Mail')).reason).toBe('starts in 2h');
});

test('a workflow is skipped by a flag in the environment', async () => {
  const client = memoryGush();
  client.admit(Campaign, featureFlag('CAMPAIGNS'));
  expect(await client.tryStart(Campaign)).toBeNull();
  vi.stubEnv('CAMPAIGNS', 'true');
  expect(await client.tryStart(Campaign)).not.toBeNull();
  vi.unstubAllEnvs();
});

async function admittedAt(now: string, ...rules: gush.AdmissionRule[]) {
  const flow = { id: '', name: 'Campaign', args: [], globals: {}, headers: {} } as gush.FlowProposal;
  await admission(Campaign, rules, () => Date.parse(now)).createFlow!(flow);
  return flow.waitUntil?.toISOString().slice(0, 16) ?? 'now';
}

const timezone = 'America/New_York';
test.each([
  ['2027-03-12T21:59Z', [businessHours({ timezone })], 'now'],
  // Friday at five, and the clocks go forward that weekend.
  ['2027-03-12T22:00Z', [businessHours({ timezone })], '2027-03-15T13:00'],
  ['2027-01-05T01:00Z', [timeWindow({ from: '22:00', to: '06:00' })], 'now'],
  ['2027-01-05T06:00Z', [timeWindow({ from: '22:00', to: '06:00' })], '2027-01-05T22:00'],
  ['2027-01-04T03:00Z', [dayOfWeek({ days: ['sun'], timezone })], 'now'],
  ['2027-01-04T05:00Z', [dayOfWeek({ days: ['sun'], timezone })], '2027-01-10T05:00'],
  ['2027-01-04T10:00Z', [businessHours(), dayOfWeek({ days: ['wed'] })], '2027-01-06T09:00'],
])('at %s, case %# lets a flow in at the right time', async (now, rules, expected) => {
  expect(await admittedAt(now, ...rules)).toBe(expected);
});

test('windows that never meet, and bad ones, are refused', async () => {
  await expect(admittedAt('2027-01-04T10:00Z', businessHours(), dayOfWeek({ days: ['sun'] }))).rejects.toThrow(
    'no time in common',
  );
  await expect(admittedAt('2027-01-03T10:00Z', businessHours({ otherwise: 'reject' }))).rejects.toThrow(
    'outside 09:00–17:00',
  );
  expect(() => timeWindow({ from: '9', to: '17:00' })).toThrow("such as '09:30'");
  expect(() => dayOfWeek({ days: ['mond' as never] })).toThrow('Did you mean "mon"?');
  expect(() => businessHours({ timezone: 'Nowhere' })).toThrow('IANA name');
});
