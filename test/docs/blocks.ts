import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));

export const PAGES = [
  'README.md',
  'CONTRIBUTING.md',
  ...readdirSync(join(ROOT, 'docs'))
    .filter((name) => name.endsWith('.md'))
    .map((name) => `docs/${name}`),
];

export const textOf = (page: string) => readFileSync(join(ROOT, page), 'utf8');

/** The fenced blocks of one language, each with the place where it begins. */
export function blocksOf(language: string, pages = PAGES) {
  return pages.flatMap((page) => {
    const text = textOf(page);
    return Array.from(text.matchAll(new RegExp(`^\`\`\`${language}\\n([^]*?)^\`\`\``, 'gm')), (match) => ({
      place: `${page}:${text.slice(0, match.index).split('\n').length}`,
      code: match[1]!,
    }));
  });
}
