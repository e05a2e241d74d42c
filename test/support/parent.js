/** A child's side of child.ts. */
import { createInterface } from 'node:readline';

// A report must be out before the next line of code, which may block or kill the process.
process.stdout._handle?.setBlocking?.(true);

export function report(is, facts = {}) {
  process.stdout.write(`${JSON.stringify({ is, ...facts })}.\n`);
}

/** Answers the parent's calls. The process ends with its parent; `stop` lets it end by itself. */
export function serve(methods) {
  const lines = createInterface(process.stdin);
  lines.on('line', async (line) => {
    const { id, method, args } = JSON.parse(line);
    try {
      report('reply', { id, value: await methods[method](...args) });
    } catch (error) {
      report('reply', { id, error: { message: error.stack, code: error.code, transient: error.transient } });
    }
  });
  process.stdin.once('end', () => process.exit(1));
  return { stop: () => process.stdin.destroy() };
}

export function blockFor(ms) {
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);
}

export function die() {
  process.kill(process.pid, 'SIGKILL');
  blockFor(Infinity);
}

/** Milliseconds on a clock that all processes of this machine share, and that no skew touches. */
export function trueTime() {
  return Number(process.hrtime.bigint()) / 1e6;
}
