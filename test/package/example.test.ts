import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { onEachBackend } from '../support/backends.ts';
import { project } from '../support/cli.ts';

const Gushfile = readFileSync(new URL('../../Gushfile.example.ts', import.meta.url), 'utf8');

test('the example publishes its book on the embedded default', async () => {
  const app = project({ 'Gushfile.ts': Gushfile });
  const path = join(app.dir, 'build/book.html');
  expect(await app.json('run', 'PublishBook')).toMatchObject({
    status: 'finished',
    output: { path, chapters: 3, words: 133 },
  });
  expect(readFileSync(path, 'utf8')).toContain('<li>flour <a href="#chapter-2">2</a>, <a href="#chapter-3">3</a></li>');
});

test('it publishes a folder of files as people save them', async () => {
  const app = project({ 'Gushfile.ts': Gushfile, 'my book/1.md': '\uFEFF# One <b>\r\n\r\nFirst\r\nwords.\r\n' });
  await app.ok('run', 'PublishBook', 'my book', 'out.html');
  expect(readFileSync(join(app.dir, 'out.html'), 'utf8')).toContain('One &#60;b&#62;</h2>\n<p>First words.</p>');
});

onEachBackend((backend) => {
  test('two workers share it by queue', async () => {
    const app = project({ 'Gushfile.ts': Gushfile }, { GUSH_URL: backend.url });
    await Promise.all([app.worker('-q', 'gush', '-q', 'render'), app.worker('-q', 'search')]);
    const id = await app.ok('create', 'PublishBook');
    await app.ok('start', id, '--wait');
    const { output, jobs } = await app.json('show', id);
    expect(output.words).toBe(133);
    expect(new Set(jobs.map((job: any) => job.worker)).size).toBe(2);
  });
});
