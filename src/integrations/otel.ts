/** One trace for each flow, with a span for each attempt. */
import { createHash } from 'node:crypto';
import {
  type Context,
  context,
  createTraceState,
  isSpanContextValid,
  ROOT_CONTEXT,
  type Span,
  SpanKind,
  SpanStatusCode,
  trace,
  TraceFlags,
  type TracerProvider,
} from '@opentelemetry/api';
import type { Middleware, RunInfo } from '../engine/runtime/middleware.js';
import { checkOptions } from '../engine/values/check.js';
import { describeError } from '../engine/values/serializer.js';
import { flowTags, jobTags } from './tags.js';

export interface TracingOptions {
  /** The global one by default. */
  tracerProvider?: TracerProvider;
}

/** Outside other middleware, so that what it does belongs to the span. */
const ORDER = -1000;

/** Pass it to `gush.use()` in every process that creates flows or runs jobs. */
export function tracing(options: TracingOptions = {}): Middleware {
  checkOptions(options, ['tracerProvider'], 'tracing()');
  const tracer = (options.tracerProvider ?? trace).getTracer('gush');
  /** Jobs of one flow mostly start in a row. */
  let last: { flow: RunInfo['flow']; parent: Context } | undefined;
  return {
    order: ORDER,

    // A propagator would also store baggage, which may be private, and writes nothing unless one is registered.
    createFlow({ id, name, headers }) {
      const attributes = flowTags({ id, name });
      const span = tracer.startSpan(`create ${name}`, { kind: SpanKind.PRODUCER, attributes });
      span.end();
      if (!isSpanContextValid(span.spanContext())) return;
      const { traceId, spanId, traceFlags, traceState } = span.spanContext();
      headers.traceparent = `00-${traceId}-${spanId}-${traceFlags.toString(16).padStart(2, '0')}`;
      if (traceState) headers.tracestate = traceState.serialize();
    },

    async run(job, next, info) {
      const { flow } = info;
      if (last?.flow.id !== flow.id || last.flow.headers.traceparent !== flow.headers.traceparent)
        last = { flow, parent: parentOf(flow) };
      const { parent } = last;
      const attributes = jobTags(flow, job, info);
      const span = tracer.startSpan(info.class, { kind: SpanKind.CONSUMER, attributes }, parent);
      try {
        await context.with(trace.setSpan(parent, span), next);
      } catch (error) {
        markFailed(span, error);
        throw error;
      } finally {
        span.end();
      }
    },
  };
}

function parentOf({ id, name, headers: { traceparent, tracestate } }: RunInfo['flow']): Context {
  const [, traceId = '', spanId = '', flags = ''] = traceparent?.split('-') ?? [];
  const traceState = tracestate === undefined ? undefined : createTraceState(tracestate);
  const stored = { traceId, spanId, traceFlags: Number.parseInt(flags, 16), traceState, isRemote: true };
  if (isSpanContextValid(stored)) return trace.setSpanContext(ROOT_CONTEXT, stored);
  // The flow was created without tracing. Every worker derives the same ids, so it is still one trace.
  const hash = createHash('sha256').update(`${name}:${id}`).digest('hex');
  const derived = { traceId: hash.slice(0, 32), spanId: hash.slice(32, 48), traceFlags: TraceFlags.SAMPLED };
  return trace.setSpanContext(ROOT_CONTEXT, { ...derived, isRemote: true });
}

function markFailed(span: Span, thrown: unknown): void {
  const { name, message, stack } = describeError(thrown);
  span.recordException({ name, message, stack });
  span.setAttribute('error.type', name).setStatus({ code: SpanStatusCode.ERROR, message });
}
