import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import * as library from '../../dist/index.js';
import { expectedOf, range, shape, valueOf } from '../shapes.js';
import * as workflows from '../workflows.js';

/** Records every span, and exports them to nowhere. */
async function trace(gush) {
  const { BatchSpanProcessor, NodeTracerProvider } = await import('@opentelemetry/sdk-trace-node');
  const exporter = { export: (_spans, done) => done({ code: 0 }), shutdown: async () => {} };
  new NodeTracerProvider({ spanProcessors: [new BatchSpanProcessor(exporter)] }).register();
  gush.use((await import('../../dist/integrations/otel.js')).tracing());
}

export async function open({ url, namespace, concurrency, works, variant }) {
  const serializer = variant === 'encrypted' ? library.encrypted({ keys: [randomBytes(32)] }) : undefined;
  const gush = new library.Gush({ url, namespace, serializer, logger: 'error' }).register(workflows);
  if (variant === 'traced') await trace(gush);
  if (works) await gush.worker({ concurrency });
  return {
    prepare(name, count) {
      const expected = expectedOf(shape(name));
      const check = async (flow) => assert.equal(valueOf(await flow.result()), expected);
      if (name === 'single')
        return async () =>
          Promise.all(
            (
              await gush.enqueueMany(
                workflows.Sum,
                range(count).map(() => ({})),
              )
            ).map(check),
          );
      return () =>
        Promise.all(range(count).map(async () => check(await gush.start(workflows.Shaped, { args: [name] }))));
    },
    async map(count) {
      assert.equal(await (await gush.start(workflows.Mapped, { args: [count] })).result(), count * (count - 1));
    },
    async skip(length) {
      assert.equal(
        (await (await gush.start(workflows.Cascade, { args: ['skip', length] })).wait()).counts.skipped,
        length,
      );
    },
    close: () => gush.close(),
  };
}
