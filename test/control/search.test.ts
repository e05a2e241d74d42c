import { Job, type JobQuery, Workflow } from 'gush';
import { expect, test } from 'vitest';
import { searchJobs } from '../../dist/engine/client/search.js';
import { memoryGush, onEachBackend } from '../support/backends.ts';

class Resize extends Job<{ size: number }> {
  override label() {
    return `Image ${this.params.size}`;
  }
  perform() {
    this.setProperties({ image: { size: this.params.size }, kind: this.params.size % 2 ? 'odd' : 'even' });
    if (this.params.size === 4) throw new Error('too big');
  }
}
class Mail extends Job {
  perform() {}
}
class Album extends Workflow {
  configure(...sizes: number[]) {
    for (const size of sizes) this.run(Resize, { params: { size }, queue: 'images' });
    this.run(Mail, { after: Resize });
  }
}

onEachBackend((backend) => {
  test('jobs are filtered, sorted and paged across flows', async () => {
    const gush = backend.gush();
    await gush.worker();
    const older = await (await gush.start(Album, { args: [2, 1] })).wait();
    await (await gush.start(Album, { args: [3, 5, 4] })).wait();
    const found = async (query: JobQuery) => (await gush.findJobs(query)).map((job) => job.params.size ?? job.name);

    expect(await found({})).toEqual([3, 5, 4, 'Mail', 2, 1, 'Mail']);
    expect(await gush.findJobs({ state: 'failed' })).toMatchObject([
      { name: 'Resize-3', error: { message: 'too big' } },
    ]);
    expect(await found({ state: ['failed', 'blocked'] })).toEqual([4, 'Mail']);
    expect(await found({ queue: 'images', offset: 2, limit: 2 })).toEqual([4, 2]);
    expect(await found({ class: 'Resize', flow: older.id })).toEqual([2, 1]);
    expect(await found({ class: Mail })).toEqual(['Mail', 'Mail']);
    expect(await found({ label: 'image 5' })).toEqual([5]);
    expect(await found({ class: 'Resize', sort: 'label', order: 'desc', offset: 1, limit: 3 })).toEqual([4, 3, 2]);
    expect(await found({ sort: 'label' })).toEqual([1, 2, 3, 4, 5, 'Mail', 'Mail']);
    expect(await found({ properties: { kind: 'even' } })).toEqual([4, 2]);
    expect(await found({ properties: { 'image.size': { gt: 1, lt: 5 }, kind: 'odd' } })).toEqual([3]);
    expect(await found({ properties: { image: { size: { lte: 2 } } } })).toEqual([2, 1]);
    const { worker } = await older.job('Mail');
    expect(await found({ worker: worker!, class: 'Mail' })).toEqual(['Mail']);
    expect(await found({ worker: 'elsewhere' })).toEqual([]);
    expect(await found({ since: '1h', class: 'Resize' })).toHaveLength(5);
    expect(await found({ until: '1h' })).toEqual([]);
  });
});

test('a sort covers every stored job, and a bounded one says that it did not', async () => {
  const gush = memoryGush();
  await gush.create(Album, { args: [0] });
  await gush.create(Album, { args: Array.from({ length: 3500 }, (_, at) => at + 1) });
  expect(await gush.findJobs({ sort: 'label', limit: 1 })).toMatchObject([{ label: 'Image 0' }]);
  const bounded = await searchJobs((gush as any).runtime, { sort: 'label', limit: 1 }, 1000);
  expect(bounded).toMatchObject({ isComplete: false, hasMore: true, jobs: [{ label: 'Image 1' }] });
});

test('a bad query names the cure', async () => {
  const gush = memoryGush();
  await expect(gush.findJobs({ state: 'faild' as never })).rejects.toThrow('Did you mean "failed"?');
  await expect(gush.findJobs({ sort: 'duraton' as never })).rejects.toThrow('Did you mean "duration"?');
  await expect(gush.findJobs({ properties: { size: { gt: [] } } })).rejects.toThrow('a number or a text');
});
