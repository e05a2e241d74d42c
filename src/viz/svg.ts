import { Graphviz } from '@hpcc-js/wasm-graphviz';
import { FONT } from './look.js';

export async function layOut(dot: string): Promise<string> {
  const graphviz = await Graphviz.load();
  return graphviz.dot(dot).replace(/(<text [^>]*font-family=")[^"]*/g, `$1${FONT}`);
}
