import { Graph } from '../../dist/engine/graph.js';

export const at = (seconds: number) => new Date(Date.UTC(2026, 0, 1) + seconds * 1000).toISOString();

/** A job that was ready, started and ended at these seconds. */
export const ran = (ready: number, start: number, end: number, state = 'succeeded') => ({
  state,
  enqueuedAt: at(ready),
  startedAt: at(start),
  finishedAt: at(end),
});

export const job = (name: string, parents: string[] = [], rest: object = {}): any => ({
  name,
  class: name.replace(/^.*\/(?=\D)|[-/]\d+$/g, ''),
  kind: 'job',
  parents,
  within: name.includes('/') ? name.slice(0, name.lastIndexOf('/')) : null,
  when: 'succeeded',
  optional: false,
  queue: 'gush',
  label: null,
  state: null,
  enqueuedAt: null,
  startedAt: null,
  finishedAt: null,
  ...rest,
});

export const times = <T>(length: number, make: (index: number) => T) => Array.from({ length }, (_, i) => make(i));
export const names = (nodes: { name: string }[]) => nodes.map((node) => node.name);
export const graphOf = (nodes: any[], name = 'Test') => new Graph(name, nodes[0]?.state ? '7f3a9c1e' : null, nodes);

export const book = () =>
  graphOf(
    [
      job('FetchBook', [], ran(0, 0.1, 1.3)),
      job('RenderPdf', ['FetchBook'], ran(1.3, 1.5, 5.9)),
      job('RenderEpub', ['FetchBook'], ran(1.3, 1.4, 3.2)),
      job('IndexBook', ['FetchBook'], ran(1.3, 2.6, 3.4)),
      job('Publish', ['RenderPdf', 'RenderEpub', 'IndexBook'], ran(5.9, 6.2, 7)),
    ],
    'PublishBook',
  );

export function fan(width: number, failures: number[] = []) {
  const parents = ['List'];
  const wide = times(width, (i) =>
    job(`Resize-${i}`, parents, ran(1, 1 + i / 100, 2 + i / 100, failures.includes(i) ? 'failed' : 'succeeded')),
  );
  const end = 2 + width / 100;
  const last = failures.length > 0 ? { state: 'blocked' } : ran(end, end, end + 1);
  return graphOf([job('List', [], ran(0, 0, 1)), ...wide, job('Zip', names(wide), last)], 'Thumbnails');
}

export const deploy = () =>
  graphOf(
    [
      job('Build', [], { ...ran(0, 1, 42), queue: 'builders' }),
      job('Test', ['Build'], { ...ran(42, 42, 96), kind: 'map' }),
      ...times(3, (i) => job(`Test/${i}`, [], ran(42, 43 + i * 6, 70 + i * 13))),
      job('Scan', ['Build'], { ...ran(42, 50, 75), kind: 'external', optional: true, queue: 'security' }),
      job('Approve', ['Test', 'Scan'], { ...ran(96, 96, 150), kind: 'gate' }),
      job('Release', ['Approve'], { ...ran(150, 150, 190, 'failed'), kind: 'workflow' }),
      job('Release/Migrate', [], ran(150, 152, 168)),
      job('Release/Switch', ['Release/Migrate'], ran(168, 170, 190, 'failed')),
      job('Announce', ['Release'], { state: 'blocked' }),
      job('Page', ['Release'], { ...ran(190, 191, 193), when: 'failed' }),
      job('Rollback', ['Release/Migrate'], { ...ran(193, 195, 214), kind: 'undo' }),
    ],
    'Deploy',
  );

export const chain = (length: number, rest: (index: number) => object = () => ({}), prefix = 'Step') =>
  times(length, (i) => job(`${prefix}-${i}`, i > 0 ? [`${prefix}-${i - 1}`] : [], rest(i)));

/** Any finished flow: random links, classes and failures, with containers up to three deep. */
export function randomNodes(seed: number, size: number) {
  const pick = (below: number) => (seed = ((seed || 1) * 48_271) % 2_147_483_647) % below;
  const [classes, reach, degree, containers] = [1 + pick(200), 1 + pick(size), 1 + pick(12), pick(4)];
  const scopes = [{ prefix: '', jobs: [] as string[] }];
  return times(size, (i) => {
    const { prefix, jobs } = scopes[pick(2) * pick(scopes.length)];
    const parents = times(jobs.length && pick(degree + 1), () => jobs.at(-1 - pick(Math.min(reach, jobs.length)))!);
    const name = `${prefix}J${i}`;
    const opens = pick(20) < containers && name.split('/').length < 4;
    if (opens) scopes.push({ prefix: `${name}/`, jobs: [] });
    jobs.push(name);
    return job(name, [...new Set(parents)], {
      ...ran(i, i, i + 1, pick(30) ? 'succeeded' : 'failed'),
      class: `C${pick(classes)}`,
      kind: opens ? 'workflow' : 'job',
    });
  });
}
