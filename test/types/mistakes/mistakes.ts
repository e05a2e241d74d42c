import { Workflow } from 'gush';
import { Fetch, gush, Publish } from '../cases/shop.ts';

export class Mistakes extends Workflow {
  configure() {
    this.run(Fetch, { params: { url: 1 } }); // Type 'number' is not assignable to type
    this.run(Fetch, { params: {} }); // Property 'url' is missing
    this.run(Fetch, { params: { url: '', dept: 1 } }); // Did you mean to write 'depth'?
    this.run(Fetch, { params: { url: '' }, retires: 1 }); // Did you mean to write 'retries'?
    this.run(Fetch, { params: { url: '' } }).pick('page'); // '"pages" | "size"'
  }
}

await gush.start(Publish, { args: [1] }); // Type 'number' is not assignable to type 'string'
await gush.start(Publish, {}); // Property 'args' is missing
await gush.enqueue(Fetch, { params: { url: 1 } }); // Type 'number' is not assignable to type 'string'
