import { SpanKind, SpanStatusCode, trace } from '@opentelemetry/api';
import {
  AlwaysOffSampler,
  InMemorySpanExporter,
  NodeTracerProvider,
  SimpleSpanProcessor,
} from '@opentelemetry/sdk-trace-node';
import { Job, Workflow } from 'gush';
import { tracing } from 'gush/otel';
import { beforeEach, expect, test } from 'vitest';
import { memoryGush, onEachBackend } from '../support/backends.ts';

const exporter = new InMemorySpanExporter();
new NodeTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] }).register();
const tracer = trace.getTracer('app');
const spans = (name?: string) => exporter.getFinishedSpans().filter((span) => span.name === (name ?? span.name));
beforeEach(() => exporter.reset());

class Flaky extends Job {
  perform() {
    if (this.attempt === 1) throw new RangeError('not yet');
    return 21;
  }
}

class Query extends Job {
  async perform() {
    await new Promise(setImmediate);
    tracer.startSpan('select').end();
    return this.outputOf(Flaky) * 2;
  }
}

class Report extends Workflow {
  configure() {
    const flaky = this.run(Flaky, { retries: 1, backoff: '1ms', params: { token: 'private' } });
    this.run(Query, { after: flaky, queue: 'db' });
  }
}

onEachBackend(
  (backend) => {
    async function startWorkers() {
      for (const queue of ['gush', 'db']) {
        const gush = backend.gush().register(Flaky, Query);
        gush.use(tracing());
        await gush.worker({ queues: [queue] });
      }
    }

    test("a flow continues its caller's trace across workers, with a span for each attempt", async () => {
      await startWorkers();
      const gush = backend.gush();
      gush.use(tracing());
      const flow = await tracer.startActiveSpan('request', (span) => gush.start(Report).finally(() => span.end()));
      expect(await flow.result()).toBe(42);

      const names = new Map(spans().map((span) => [span.spanContext().spanId, span.name]));
      expect(
        spans()
          .map((span) => `${names.get(span.parentSpanContext?.spanId ?? '')} > ${span.name}`)
          .sort(),
      ).toEqual([
        'Query > select',
        'create Report > Flaky',
        'create Report > Flaky',
        'create Report > Query',
        'request > create Report',
        'undefined > request',
      ]);
      expect(new Set(spans().map((span) => span.spanContext().traceId)).size).toBe(1);
      expect(spans('Flaky')).toMatchObject([
        {
          kind: SpanKind.CONSUMER,
          status: { code: SpanStatusCode.ERROR, message: 'not yet' },
          attributes: { 'gush.flow.id': flow.id, 'gush.job.attempt': 1, 'error.type': 'RangeError' },
          events: [{ name: 'exception' }],
        },
        { status: { code: SpanStatusCode.UNSET }, attributes: { 'gush.job.attempt': 2 } },
      ]);
      expect(JSON.stringify(spans().map((span) => span.attributes))).not.toContain('private');
    });

    test('flows that were created without tracing have a trace each', async () => {
      await startWorkers();
      const gush = backend.gush();
      await Promise.all([1, 2].map(async () => (await gush.start(Report)).result()));
      const attempts = [...spans('Flaky'), ...spans('Query')];
      expect(new Set(attempts.map((span) => span.spanContext().traceId)).size).toBe(2);
      expect(
        new Set(attempts.map((span) => span.spanContext().traceId + String(span.attributes['gush.flow.id']))).size,
      ).toBe(2);
    });

    test("the creator's decision not to sample holds on the workers", async () => {
      await startWorkers();
      const gush = backend.gush();
      gush.use(tracing({ tracerProvider: new NodeTracerProvider({ sampler: new AlwaysOffSampler() }) }));
      expect(await (await gush.start(Report)).result()).toBe(42);
      expect(spans()).toEqual([]);
    });
  },
  ['sqlite'],
);

test('a flow that a job starts joins its trace', async () => {
  const gush = memoryGush();
  class Starter extends Job {
    async perform() {
      return (await gush.start(Report)).id;
    }
  }
  gush.use(tracing());
  await gush.worker();
  await (await gush.find(await (await gush.enqueue(Starter)).result())).result();
  expect(spans('create Report')[0]!.parentSpanContext!.spanId).toBe(spans('Starter')[0]!.spanContext().spanId);
});
