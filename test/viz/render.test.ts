import { readFileSync } from 'node:fs';
import { Resvg } from '@resvg/resvg-wasm';
import { formatOf, render } from 'gush/viz';
import { describe, expect, test } from 'vitest';
import { duration } from '../../dist/viz/look.js';
import { at, book, chain, deploy, fan, graphOf, job, names, ran, randomNodes, times } from './graphs.js';

const ENTITIES = { amp: '&', lt: '<', gt: '>', quot: '"' };
const textsOf = (svg: string) =>
  [...svg.matchAll(/<text[^>]*>([^<]*)<\/text>/g)].map(([, text]) =>
    text.replace(/&(?:#(\d+)|(\w+));/g, (_, code, name) => ENTITIES[name] ?? String.fromCodePoint(code)).trimEnd(),
  );
const sizeOf = (png: Uint8Array) => [16, 20].map((offset) => Buffer.from(png).readUInt32BE(offset));
const refusal = (message: RegExp) => ({ name: 'ValidationError', message: expect.stringMatching(message) });

describe('a graph', () => {
  test('is SVG by default, with names, kinds, states, queues and the critical path in words', async () => {
    expect(textsOf(await render(deploy()))).toEqual(
      expect.arrayContaining([
        ...names(deploy().nodes),
        'map · succeeded · 54s',
        'sub-workflow · failed · 40s',
        'external · optional · queue security',
        'gate',
        'when failed · queue gush',
        'undo · queue gush',
        '2 failed',
        'critical path: 7 jobs, 21s queued, 3m 13s running',
      ]),
    );
  });

  test('has no states, legend or queue when it is unsaved and uses one queue', async () => {
    expect(textsOf(await render(graphOf(chain(2))))).toEqual(['Test', '2 jobs', 'Step-0', 'Step-1']);
  });

  test('may be empty', async () => {
    expect(textsOf(await render(graphOf([])))).toEqual(['Test', '0 jobs']);
  });

  test('as DOT keeps plain names as ids, and links to a container at its border', async () => {
    const dot = await render(deploy(), { format: 'dot' });
    expect(dot).toContain('"Build" -> "Scan"');
    expect(dot).toMatch(/"Approve" -> "Release\/Migrate" \[\s+lhead = "cluster_/);
    expect(dot).toMatch(/-> "Page" \[[^\]]*dashed/);
  });

  test('as Mermaid has its links, with the critical ones styled', async () => {
    const lines = (await render(book(), { format: 'mermaid' })).split('\n').map((line) => line.trim());
    expect(lines[0]).toBe('flowchart LR');
    expect(lines).toContain('n0("<b>FetchBook</b><br>succeeded · 1.2s")');
    expect(lines.filter((line) => line.includes('-->')).join()).toBe(
      'n0 --> n1,n0 --> n2,n0 --> n3,n1 --> n4,n2 --> n4,n3 --> n4',
    );
    expect(lines.at(-2)).toMatch(/^linkStyle 0,3 /);
  });

  test.each(times(8, (seed) => seed + 1))('is laid out whatever its shape (seed %i)', async (seed) => {
    const size = seed % 2 ? 40 : 1000;
    expect(textsOf(await render(graphOf(randomNodes(seed, size))))[1]).toContain(
      `${size.toLocaleString('en-US')} jobs`,
    );
  });
});

describe('a PNG', () => {
  const png = (name: string) => render(graphOf([job('A', [], { label: name })]), { format: 'png' });

  test('draws letters, accented ones too', async () => {
    // Each pair is equally wide, so only the glyphs can differ.
    for (const [a, b] of ['bd', 'éè', 'ŁĹ']) expect(Buffer.compare(await png(a), await png(b))).not.toBe(0);
  });

  test.each(['Éléphant à Łódź', 'Ö'.repeat(30), 'ЖШЩЮ привет', 'W'.repeat(40)])('fits %s in its box', async (name) => {
    await png('loads the rasteriser');
    const svg = await render(graphOf([job(name)]));
    const font = readFileSync('node_modules/@expo-google-fonts/arimo/700Bold/Arimo_700Bold.ttf');
    const rightOf = (element: string) => {
      const alone = `<svg xmlns="http://www.w3.org/2000/svg">${element}</svg>`;
      const { x, width } = new Resvg(alone, { font: { fontBuffers: [font] } }).getBBox()!;
      return x + width;
    };
    expect(rightOf(svg.match(/<text.*<\/text>/g)!.at(-1)!)).toBeLessThan(rightOf(svg.match(/<path.*\/>/)![0]) - 4);
  });

  test('has a capped size', async () => {
    const wide = graphOf(chain(9, () => ({})).map((node) => ({ ...node, label: 'W'.repeat(48) })));
    expect(sizeOf(await render(wide, { format: 'png' }))[0]).toBe(8000);
  });
});

describe('a timeline', () => {
  test('draws queued and running time to scale', async () => {
    const svg = await render(graphOf([job('A', [], ran(0, 1, 4))]), { timeline: true });
    expect([...svg.matchAll(/width="([\d.]+)" height="14"/g)].map(([, width]) => Number(width))).toEqual([140, 420]);
    expect(textsOf(svg)).toContain('critical path: 1 job, 1s queued, 3s running');
  });

  test('folds a fan, and keeps its straggler apart', async () => {
    const texts = textsOf(await render(fan(1000), { timeline: true }));
    expect(texts).toEqual(expect.arrayContaining(['Resize × 999', 'Resize-999']));
  });

  test('runs an unfinished job up to now', async () => {
    const startedAt = new Date(Date.now() - 2.5 * 86_400_000).toISOString();
    const graph = graphOf([job('A', [], { state: 'running', enqueuedAt: startedAt, startedAt })]);
    expect(textsOf(await render(graph, { timeline: true }))).toContain('running · 2d 12h');
  });

  test('is a Mermaid gantt or a PNG', async () => {
    const gantt = await render(book(), { timeline: true, format: 'mermaid' });
    expect(gantt).toMatch(/^gantt\n/);
    expect(gantt).toContain(`RenderPdf :crit, ${at(1.5).slice(0, -1)}, ${at(5.9).slice(0, -1)}`);
    expect(gantt).toContain(`IndexBook :done, ${at(1.3).slice(0, -1)}, ${at(2.6).slice(0, -1)}`);
    expect(Buffer.from(await render(book(), { timeline: true, format: 'png' })).toString('latin1', 1, 4)).toBe('PNG');
  });

  test('is refused for DOT, and without times', async () => {
    await expect(render(book(), { timeline: true, format: 'dot' })).rejects.toMatchObject(
      refusal(/svg, png or mermaid/),
    );
    await expect(render(graphOf(chain(2)), { timeline: true })).rejects.toMatchObject(refusal(/flow that has started/));
  });
});

describe.each([
  ...[
    'a"b',
    'a\\',
    '<b>x</b>',
    '\\N \\G \\l',
    'end',
    '#35; a;b',
    '&amp; ]]>',
    'a:b -> c',
    'direction TB',
    '%%{x}%%',
  ].map((name) => [name, name]),
  ['a\r\nb', 'a b'],
  ['a\0\x1b\ud800\uffff\u202eb', `a${'\ufffd'.repeat(5)}b`],
  [' ', '""'],
  [`${'x'.repeat(499)}z`, `${'x'.repeat(32)}…${'x'.repeat(30)}z`],
])('the name %j', (name, shown) => {
  const graph = graphOf([job(name, [], { ...ran(0, 1, 2), within: null }), job('Next', [name], ran(2, 2, 3))], name);

  test.each([false, true])('stays text in SVG (timeline: %s)', async (timeline) => {
    expect(textsOf(await render(graph, { timeline })).filter((text) => text === shown)).toHaveLength(2);
  });

  test('stays text in Mermaid', async () => {
    const [, label] = /^ {2}n0\("<b>(.*)<\/b>/m.exec(await render(graph, { format: 'mermaid' }))!;
    expect(label.replace(/#\d+;/g, '_')).not.toMatch(/["<>&#;:%\\]|direction TB/);
    expect(label.replace(/#(\d+);/g, (_, code) => String.fromCodePoint(code))).toBe(shown);
    expect(await render(graph, { format: 'mermaid', timeline: true })).toContain(`queued · 1s · ${label} :crit`);
  });
});

test('formatOf goes by the extension', () => {
  expect(['a.svg', 'b.c/A.PNG', 'a.dot', 'a.gv', 'a.mmd'].map(formatOf).join()).toBe('svg,png,dot,dot,mermaid');
  for (const path of ['a.pdf', 'svg', '']) expect(() => formatOf(path)).toThrow(/\.svg, \.png, \.dot, \.gv, \.mmd/);
});

test('bad input is refused with the cure', async () => {
  await expect(render(book(), { format: 'pdf' } as any)).rejects.toMatchObject(refusal(/svg, png, dot, mermaid/));
  await expect(render(book(), { fromat: 'png' } as any)).rejects.toMatchObject(refusal(/"fromat".*format/));
  await expect(render(book(), 'png' as any)).rejects.toMatchObject(refusal(/must be an object/));
  await expect(render(Promise.resolve(book()) as any)).rejects.toMatchObject(refusal(/await flow.graph/));
});

test('durations round without overflowing their unit', () => {
  expect([0, 999, 1000, 59_940, 59_990, 3_599_900, 5_400_000].map(duration).join()).toBe(
    '0ms,999ms,1s,59.9s,1m,1h,1h 30m',
  );
});
