// gush run PublishBook -f Gushfile.example.ts            publishes the book below
// gush run PublishBook chapters -f Gushfile.example.ts   publishes the .txt and .md files of a folder
import { mkdir, readdir, readFile, writeFile } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import { Gush, Job, type JobOptions, Workflow } from 'gush';

/** A chapter is a title, then paragraphs with a blank line between them. */
const SAMPLE_BOOK: Record<string, string> = {
  spring: `The Spring

The river begins under a flat stone, high on the moor, where the rain of a whole winter finds its way out.

A shepherd could stop it with one hand. By the first fence it has a voice, and by the second it has trout.`,
  mill: `The Mill

At the mill the river is divided. Half goes over the weir, and half is led along the race to turn the wheel.

The miller cannot hurry either half. He waits below the wheel, where the water meets again, and weighs the flour.`,
  sea: `The Sea

Past the last bridge the river slows, and tastes salt twice a day. Barges carry flour down it and coal up.

Nobody can say where the river ends. The clouds rise from the sea, drift to the moor, and the rain looks for the stone.`,
};

const escapeHtml = (text: string): string => text.replace(/[&<>"]/g, (mark) => `&#${mark.charCodeAt(0)};`);

export class ReadChapter extends Job<{ chapter: string; folder?: string }> {
  static options: JobOptions = { retries: 2, timeout: '30s' };

  async perform() {
    const { chapter, folder } = this.params;
    const text = folder ? new TextDecoder().decode(await readFile(join(folder, chapter))) : SAMPLE_BOOK[chapter]!;
    const [heading = chapter, ...paragraphs] = text.trim().split(/\s*\n\s*\n\s*/);
    return { title: heading.replace(/^#+\s*/, ''), paragraphs: paragraphs.map((lines) => lines.replace(/\s+/g, ' ')) };
  }
}

export class RenderChapter extends Job<{ number: number }> {
  static options: JobOptions = { queue: 'render' };

  perform() {
    const { title, paragraphs } = this.outputOf(ReadChapter);
    const body = paragraphs.map((paragraph) => `<p>${escapeHtml(paragraph)}</p>`).join('\n');
    return `<h2 id="chapter-${this.params.number}">${escapeHtml(title)}</h2>\n${body}`;
  }
}

export class CountWords extends Job {
  static options: JobOptions = { queue: 'search' };

  perform() {
    const text = this.outputOf(ReadChapter).paragraphs.join(' ').toLowerCase();
    const words = text.match(/\p{L}+/gu) ?? [];
    return { count: words.length, terms: [...new Set(words.filter((word) => word.length > 4))] };
  }
}

export class BuildIndex extends Job {
  static options: JobOptions = { queue: 'search' };

  perform() {
    const chapters = this.outputsOf(CountWords);
    const places = new Map<string, number[]>();
    chapters.forEach(({ terms }, at) => {
      for (const term of terms) places.set(term, [...(places.get(term) ?? []), at + 1]);
    });
    const entries = [...places].map(([term, numbers]) => ({ term, numbers }));
    return {
      words: chapters.reduce((sum, { count }) => sum + count, 0),
      entries: entries.sort((a, b) => a.term.localeCompare(b.term, 'en')),
    };
  }
}

export class WriteEdition extends Job<{ path: string }> {
  async perform() {
    const { path } = this.params;
    const chapters = this.outputsOf(RenderChapter);
    const { words, entries } = this.outputOf(BuildIndex);
    const link = (number: number): string => `<a href="#chapter-${number}">${number}</a>`;
    const index = entries.map(({ term, numbers }) => `<li>${escapeHtml(term)} ${numbers.map(link).join(', ')}</li>`);
    const head = '<!doctype html><meta charset="utf-8"><title>Book</title><body style="max-width:40em;margin:auto">';
    await mkdir(dirname(path), { recursive: true });
    await writeFile(path, [head, ...chapters, '<h2>Index</h2><ul>', ...index, '</ul>'].join('\n'));
    return { path, chapters: chapters.length, words, terms: entries.length };
  }
}

export class PublishBook extends Workflow {
  async configure(source = '', destination = 'build/book.html') {
    // A worker may have another current folder, so paths are made absolute here.
    const folder = source ? resolve(source) : undefined;
    const chapters = folder
      ? (await readdir(folder)).filter((name) => /\.(txt|md)$/.test(name)).sort()
      : Object.keys(SAMPLE_BOOK);
    if (chapters.length === 0) throw new Error(`${source} has no .txt or .md file to publish.`);

    chapters.forEach((chapter, at) => {
      const read = this.run(ReadChapter, { params: { chapter, folder } });
      this.run(RenderChapter, { after: read, params: { number: at + 1 } });
      this.run(CountWords, { after: read });
    });
    this.run(BuildIndex, { after: CountWords });
    return this.run(WriteEdition, { after: [RenderChapter, BuildIndex], params: { path: resolve(destination) } });
  }
}

export default new Gush({ ttl: '7d' });
