import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { Job, references, type SignedReference, SignedReferenceError } from 'gush';
import { expect, test } from 'vitest';
import { memoryGush } from '../support/backends.ts';

const keys = ['a secret of sufficient length'];
const path = fileURLToPath(import.meta.url);
const refs = references({
  keys,
  kinds: { page: { describe: (url: URL) => url.href, rebuild: (href: string) => new URL(href) } },
});

class Measure extends Job<{ source: SignedReference<'file'> }> {
  async perform() {
    const file = await refs.open(this.params.source, { purpose: 'measure' });
    return [file.size, (await file.read()).length];
  }
}

test('a file travels in params and is rebuilt on the worker', async () => {
  const gush = memoryGush();
  await gush.worker();
  const source = refs.sign('file', path, { purpose: 'measure', expiresIn: '1h' });
  const { length } = readFileSync(path);
  expect(await (await gush.enqueue(Measure, { params: { source } })).result()).toEqual([length, length]);
});

test('a bad reference fails its job with no retry', async () => {
  const gush = memoryGush();
  await gush.worker();
  const flow = await (await gush.enqueue(Measure, { params: { source: refs.sign('file', path) }, retries: 5 })).wait();
  expect(await flow.job('Measure')).toMatchObject({
    attempts: 1,
    error: { name: 'SignedReferenceError', message: 'The file reference is for no purpose, not for "measure".' },
  });
});

test("a user's kind is rebuilt, also after the keys are rotated", async () => {
  const page = refs.sign('page', new URL('https://example.com/a'));
  expect((await refs.open(page)).pathname).toBe('/a');
  const rotated = references({ keys: ['the next secret, as long', ...keys] });
  expect((await rotated.open(refs.sign('file', path))).path).toBe(path);
});

test('expired, altered, relabelled and foreign references are refused', async () => {
  const good = refs.sign('file', path);
  const foreign = references({ keys: ['the secret of someone else'] }).sign('file', path);
  await expect(refs.open(refs.sign('file', path, { expiresIn: '0s' }))).rejects.toThrow('expired');
  await expect(refs.open({ ...good, token: good.token.replace('references', 'serializers') })).rejects.toThrow(
    'tampered',
  );
  await expect(refs.open({ ...good, kind: 'page' })).rejects.toThrow(SignedReferenceError);
  await expect(refs.open(foreign)).rejects.toThrow('not signed with any of the keys');
  expect(() => refs.sign('fiel' as never, path as never)).toThrow('Did you mean "file"?');
});
