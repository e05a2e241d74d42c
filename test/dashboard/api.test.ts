import { msgpack } from 'gush';
import { expect, test, vi } from 'vitest';
import { memoryGush, onEachBackend } from '../support/backends.ts';
import { Announce, failedFlow, Fan, PATIENTLY, Publish, Release, siteOf } from './site.ts';

const names = (rows: { name: string }[]) => rows.map(({ name }) => name);
const ids = (rows: { id: string }[]) => rows.map(({ id }) => id);

onEachBackend((backend) => {
  test('starts a flow, tells why it failed, and retries it', async () => {
    const gush = backend.gush();
    const site = await siteOf(gush);
    await gush.worker();
    const made = await site.post('/api/flows', { workflow: 'Publish', args: ['Emma'] });
    expect(made).toMatchObject({ status: 201, body: { name: 'Publish', created: true } });
    const flow = await (await gush.find(made.body.id)).wait();

    expect(await site.get(`/api/flows/${flow.id}`)).toEqual({
      ...flow.toJSON(),
      jobs: await flow.jobs(),
      page: { offset: 0, limit: 100, total: 3 },
    });
    expect(await site.get(`/api/flows/${flow.id}/jobs/Index`)).toMatchObject({
      error: { message: 'No index for Emma' },
      inputs: [{ name: 'Fetch', state: 'succeeded', output: { pages: 3 } }],
      logs: [{ text: 'indexing Emma' }],
    });
    expect(names(await site.get('/api/jobs?state=failed&queue=search'))).toEqual(['Index']);
    expect(await site.get('/api/stats')).toMatchObject({ flows: { failed: 1 }, jobs: { blocked: 1 }, workers: 1 });
    expect(await site.get('/api/workers')).toMatchObject([{ pid: process.pid }]);

    expect((await site.post(`/api/flows/${flow.id}/retry`)).status).toBe(200);
    expect((await (await flow.reload()).wait()).status).toBe('finished');
  });

  test('reports queues, their oldest job and the demand for workers', async () => {
    const gush = backend.gush();
    const site = await siteOf(gush);
    const first = await gush.enqueue(Announce, { queue: 'a/b' });
    await gush.enqueue(Announce, { queue: 'a/b' });
    await gush.enqueue(Announce);
    const oldestAt = (await first.job('Announce')).enqueuedAt;
    expect(await site.get('/api/queues')).toMatchObject([
      { name: 'a/b', depth: 2, oldestAt, isOldestExact: true },
      { depth: 1 },
    ]);
    expect(await site.get('/api/scaler')).toEqual({ depth: 3, running: 0, demand: 3 });
    expect((await site.get('/api/scaler?queue=a/b')).depth).toBe(2);

    expect((await site.post('/api/queues/a%2Fb/pause')).body.paused).toBe(true);
    expect(await gush.queue('a/b').isPaused()).toBe(true);
    expect((await site.get('/api/scaler')).depth).toBe(1);
    expect((await site.post('/api/queues/a%2Fb/resume')).body.paused).toBe(false);
  });
});

test('filters, pages and searches flows', async () => {
  const gush = memoryGush();
  const site = await siteOf(gush);
  await failedFlow(gush, 'Emma', 'book-1');
  await gush.create(Publish, { args: ['Persuasion'], id: 'book-2' });
  await gush.create(Release, { id: 'release' });
  const listed = async (query: string) => ids(await site.get(`/api/flows?${query}`));

  expect(await listed('')).toEqual(['release', 'book-2', 'book-1']);
  expect(await listed('status=failed')).toEqual(['book-1']);
  expect(await listed('status=failed&status=pending&name=Publish&order=asc')).toEqual(['book-1', 'book-2']);
  expect(await listed('since=1h&until=2000-01-01')).toEqual([]);
  expect(await listed('search=book')).toEqual(['book-1', 'book-2']);
  const page = await site.send('GET', '/api/flows?offset=1&limit=1');
  expect([ids(page.body), page.headers.get('x-total-count')]).toEqual([['book-2'], '3']);
});

test('pages and folds a wide flow, and reads its graph again only when it has changed', async () => {
  const gush = memoryGush();
  const site = await siteOf(gush);
  const flow = await gush.run(await gush.create(Fan, { args: [300], id: 'wide' }));
  const { jobs, page } = await site.get('/api/flows/wide?offset=299&limit=5');
  expect([names(jobs), page]).toEqual([['Each/298', 'Each/299'], { offset: 299, limit: 5, total: 301 }]);
  expect((await site.get('/api/flows/wide/jobs/Each/7')).item).toBe(7);

  const reads = vi.spyOn(Object.getPrototypeOf(flow), 'graph');
  const [drawing] = await Promise.all([site.get('/api/flows/wide/graph'), site.get('/api/flows/wide/graph')]);
  await site.get('/api/flows/wide/graph');
  expect(drawing.boxes).toMatchObject([{ frame: true }, { counts: { succeeded: 300 } }]);
  expect(reads).toHaveBeenCalledTimes(1);
  await flow.retry({ from: 'Each/7' });
  expect((await site.get('/api/flows/wide/graph')).counts.enqueued).toBe(1);
  reads.mockRestore();
});

test('sorts and filters jobs, and says when the scan was cut short', async () => {
  const gush = memoryGush();
  const site = await siteOf(gush);
  for (const title of ['Emma', 'Sanditon', 'Persuasion']) await failedFlow(gush, title);
  const labels = async (query: string) =>
    (await site.get(`/api/jobs?class=Index&${query}`)).map((job: any) => job.label);
  expect(await labels('sort=label&order=desc')).toEqual(['Sanditon', 'Persuasion', 'Emma']);
  expect(await labels('label=SAND')).toEqual(['Sanditon']);
  expect(await labels('properties={"size":{"gt":8}}')).toEqual(['Persuasion']);

  await gush.run(await gush.create(Fan, { args: [1100] }));
  const isComplete = async (query: string) =>
    (await site.send('GET', `/api/jobs?sort=duration&${query}`)).headers.get('x-scan-complete');
  expect([await isComplete('scan=1'), await isComplete('')]).toEqual(['false', 'true']);
});

test('offers every action on a flow', async () => {
  const gush = memoryGush();
  const site = await siteOf(gush);
  const act = async (id: string, action: string, body?: object) =>
    (await site.post(`/api/flows/${id}/${action}`, body)).body;
  const body = { workflow: 'Release', id: 'r', start: false };
  expect(await site.post('/api/flows', body)).toMatchObject({ status: 201, body: { status: 'pending' } });
  expect(await site.post('/api/flows', body)).toMatchObject({ status: 200, body: { created: false } });
  expect((await act('r', 'start')).status).toBe('running');
  expect((await act('r', 'stop')).status).toBe('stopped');
  expect((await site.send('DELETE', '/api/flows/r')).status).toBe(409);
  expect((await act('r', 'cancel')).status).toBe('cancelled');
  expect((await act('r', 'expire', { ttl: '1h' })).expiresAt).not.toBeNull();
  expect((await site.send('DELETE', '/api/flows/r')).body).toEqual({ id: 'r', deleted: true });

  await gush.worker();
  const [yes, no, broken] = [await gush.start(Release), await gush.start(Release), await failedFlow(gush)];
  await act(yes.id, 'approve', { gate: 'Review', data: { by: 1 } });
  await act(no.id, 'reject', { gate: 'Review', reason: 'typos', by: 'editor' });
  await act(broken.id, 'resolve', { job: 'Index', output: null });
  const statuses = [yes, no, broken].map(async (flow) => (await (await flow.reload()).wait()).status);
  expect(await Promise.all(statuses)).toEqual(['finished', 'failed', 'finished']);
  expect((await yes.job('Review')).output).toEqual({ by: 1 });
  expect((await no.job('Review')).decision).toMatchObject({ by: 'editor', reason: 'typos' });
});

test.each(['a/b', '100%', '%2F', '%zz', 'é ?#&+', '..'])('reaches the flow %s', async (id) => {
  const gush = memoryGush();
  const site = await siteOf(gush);
  const name = id.replace('/', '');
  await gush.enqueue(Announce, { id, name });
  const [flow, job] = [encodeURIComponent(id), encodeURIComponent(name)];
  expect(await site.get(`/api/flows/-/jobs/-?id=${flow}&name=${job}`)).toMatchObject({ flowId: id, name });
  if (id !== '..') expect(await site.get(`/api/flows/${flow}/jobs/${job}`)).toMatchObject({ flowId: id, name });
});

test.each<[string, string, unknown, number, string]>([
  ['GET', '/api/flows/nope', undefined, 404, 'nope'],
  ['GET', '/api/flows/f/jobs/Indx', undefined, 404, 'Did you mean "Index"'],
  ['GET', '/api/flows/%00', undefined, 400, 'U+0000'],
  ['GET', '/api/flows/%E0%A4%A', undefined, 404, '%E0'],
  ['GET', '/api/nothing', undefined, 404, '/api/nothing'],
  ['GET', '/api/flows/f/retry', undefined, 405, 'takes POST'],
  ['GET', '/api/flows?status=faild', undefined, 400, 'Did you mean "failed"'],
  ['GET', '/api/flows?staus=failed', undefined, 400, 'Did you mean "status"'],
  ['GET', '/api/flows?limit=1e9', undefined, 400, 'limit'],
  ['GET', '/api/flows?offset=-1', undefined, 400, 'offset'],
  ['GET', '/api/flows?since=soon', undefined, 400, 'since'],
  ['GET', '/api/flows?search=f&status=failed', undefined, 400, 'Leave out status'],
  ['GET', '/api/jobs?properties={', undefined, 400, 'not valid JSON'],
  ['GET', '/api/activity?range=1y', undefined, 400, 'range'],
  ['POST', '/api/flows', '{"workflow":', 400, 'not valid JSON'],
  ['POST', '/api/flows', [], 400, 'an object'],
  ['POST', '/api/flows', {}, 400, 'workflow'],
  ['POST', '/api/flows', { workflow: 'Publsh' }, 400, 'Did you mean "Publish"'],
  ['POST', '/api/flows', { workflow: 'Publish', args: 'Emma' }, 400, 'array'],
  ['POST', '/api/flows', { workflow: 'Publish', args: [''] }, 400, 'A book needs a title'],
  ['POST', '/api/flows', { workflow: 'Release', id: 'f' }, 409, 'f'],
  ['POST', '/api/flows', { workflow: 'Publish', args: ['x'.repeat(3000)] }, 413, '2000 bytes'],
  ['POST', '/api/flows/f/stop', undefined, 409, 'cannot be stopped'],
  ['POST', '/api/flows/f/retry', { form: 'Index' }, 400, 'Unknown option "form"'],
  ['POST', '/api/flows/f/cancel', { compensate: 'no' }, 400, 'true or false'],
  ['POST', '/api/flows/f/resolve', { job: 'Index' }, 400, 'output or skip'],
  ['POST', '/api/schedules/none/pause', undefined, 400, 'Unknown schedule'],
])('refuses %s %s, case %#', async (method, path, body, status, cause) => {
  const gush = memoryGush();
  const site = await siteOf(gush, { maxBody: 2000 });
  await failedFlow(gush, 'Emma', 'f');
  expect(await site.send(method, path, body)).toMatchObject({
    status,
    body: { error: { message: expect.stringContaining(cause) } },
  });
  expect(await gush.list()).toMatchObject([{ id: 'f', status: 'failed' }]);
});

test('refuses a body that is not JSON, or that streams past the limit', async () => {
  const site = await siteOf(memoryGush(), { maxBody: 2000, authorize: () => true });
  expect((await site.send('POST', '/api/flows', 'workflow=Release', { 'content-type': 'text/plain' })).status).toBe(
    415,
  );
  const body = new Blob(['x'.repeat(5000)]).stream();
  expect((await fetch(`${site.url}/api/flows`, { method: 'POST', body, duplex: 'half' })).status).toBe(413);
});

test('shows values that JSON has no form for', async () => {
  const gush = memoryGush({ serializer: msgpack() });
  const site = await siteOf(gush);
  await gush.enqueue(Announce, { id: 'f', params: { size: 2n ** 70n, tags: new Set(['a']) } as never });
  expect((await site.get('/api/flows/f')).jobs[0].params).toEqual({ size: '1180591620717411303424', tags: ['a'] });
});

test('answers 503 without a backend', async () => {
  const gush = memoryGush();
  const site = await siteOf(gush);
  expect(await site.get('/healthz')).toEqual({ status: 'ok' });
  await gush.close();
  expect(await site.send('GET', '/api/flows')).toMatchObject({
    status: 503,
    body: { error: { code: 'GUSH_BACKEND' } },
  });
  await expect.poll(async () => (await site.send('GET', '/healthz')).status, PATIENTLY).toBe(503);
});
