import { randomUUID } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import type { Verdict } from '../backend.js';
import type { Site } from '../definition/site.js';
import { type Blueprint, FLOW, type FlowInput, withoutOmitted } from '../definition/spec.js';
import { FlowConflictError, FlowOverlapError, isGushError } from '../errors.js';
import { foreignQueues } from '../external/step.js';
import { advance } from '../rules/advance.js';
import { Draft } from '../rules/draft.js';
import { type FlowMeta, type FlowState, toFlowState } from '../rules/model.js';
import { beginScope, placeTop } from '../rules/place.js';
import { activate, start } from '../rules/repair/lifecycle.js';
import { dispatchAll } from '../rules/routing.js';
import { checkName, checkObject, checkTime } from '../values/check.js';
import { parseTtl } from '../values/duration.js';
import { uniqueId } from '../values/ids.js';
import type { Codec } from '../values/serializer.js';
import type { FlowProposal } from './middleware.js';
import { operate } from './operate.js';
import type { HeadStart, Runtime } from './runtime.js';
import { FlowView } from './view.js';

export const FLOW_OPTIONS = ['globals', 'id', 'ttl', 'unique'];

/** A flow to make. `options` are the user's, still unchecked. */
export interface Recipe {
  name: string;
  args: unknown[];
  options: Record<string, unknown>;
  params?: Site['params'];
  build: (args: unknown[], site: Site) => Promise<Blueprint>;
  /** The flow's one job holds what a workflow's arguments would. */
  isSingle?: boolean;
}

export interface Created {
  flow: FlowState;
  created: boolean;
}

export interface Prepared {
  id: string;
  uid: string;
  input: string;
  headers: Record<string, string> | undefined;
  codec: Codec;
  build(): Promise<Blueprint>;
}

type Policy = Pick<FlowMeta, 'ttl' | 'unique'>;

let lastPosition = 0;

/** Rises even within one millisecond, so that flows list in the order in which they were made. */
function nextPosition(now: number): number {
  const isAhead = lastPosition >= now * 1000 && lastPosition < (now + 1000) * 1000;
  return (lastPosition = isAhead ? lastPosition + 1 : now * 1000);
}

/** Checks and encodes all that comes before the graph. It touches no backend. */
export async function prepare(runtime: Runtime, { name, args, options, params, build }: Recipe): Promise<Prepared> {
  const id = options.id === undefined ? randomUUID() : checkName(options.id, 'The id of a flow');
  const globals = options.globals === undefined ? {} : checkObject(options.globals, 'globals');
  const proposal: FlowProposal = { id, name, args, globals, headers: {} };
  if (runtime.middleware.createFlow) {
    // The caller may share one object among many flows.
    await runtime.middleware.createFlow(Object.assign(proposal, { args: [...args], globals: { ...globals } }));
  }
  const uid = uniqueId();
  const codec = runtime.codecFor(uid, name);
  const input = codec.encode({ args: withoutOmitted(proposal.args), globals: proposal.globals }, null, 'input');
  return {
    id,
    uid,
    input,
    codec,
    headers: Object.keys(proposal.headers).length > 0 ? proposal.headers : undefined,
    async build() {
      const stored = codec.globals(input);
      const blueprint = await build(
        proposal.args,
        runtime.siteFor({ flowId: id, prefix: '', queue: runtime.config.queue, globals: stored, codec, params }),
      );
      if (proposal.waitUntil !== undefined) defer(blueprint, checkTime(proposal.waitUntil, `waitUntil of ${name}`));
      return blueprint;
    },
  };
}

function defer({ jobs }: Blueprint, until: number): void {
  for (const { spec } of jobs) spec.waitUntil = Math.max(spec.waitUntil ?? 0, until);
}

function policyOf(runtime: Runtime, { name, options: { ttl, unique } }: Recipe): Policy {
  const key =
    unique === true
      ? `workflow:${name}`
      : unique === undefined || unique === false
        ? undefined
        : `key:${checkName(unique, 'unique, if not true,')}`;
  return { ttl: (ttl === undefined ? runtime.config.ttl : parseTtl(ttl, 'ttl')) ?? undefined, unique: key };
}

export function createFlow(runtime: Runtime, recipe: Recipe, starts: boolean): Promise<Created> {
  return runtime.turnstile.pass(async () => (await planFlow(runtime, recipe, starts))());
}

/** For a flow that two workers may both set out to make, each in its own words: the first one's stands. */
export function ignoreConflict(error: unknown): void {
  if (!isGushError(error, 'GUSH_FLOW_CONFLICT')) throw error;
}

/** Does all that bad input can fail, and answers the function that stores the flow. */
export async function planFlow(runtime: Runtime, recipe: Recipe, starts: boolean): Promise<() => Promise<Created>> {
  const policy = policyOf(runtime, recipe);
  const prepared = await prepare(runtime, recipe);
  // A workflow's configure() may be slow or have effects, so it does not run for an id that exists.
  const known =
    recipe.options.id === undefined || recipe.isSingle ? null : await runtime.connection.readFlow(prepared.id);
  if (known) return () => reuse(runtime, recipe, prepared, toFlowState(known), undefined, starts);
  const blueprint = await prepared.build();
  return () => store(runtime, recipe, prepared, policy, blueprint, starts);
}

async function store(
  runtime: Runtime,
  recipe: Recipe,
  prepared: Prepared,
  policy: Policy,
  blueprint: Blueprint,
  starts: boolean,
): Promise<Created> {
  if (!runtime.connection.isOpen) await runtime.connection.open();
  const external = blueprint.jobs.find(({ spec }) => spec.external);
  if (external && !runtime.stubsExternals) await foreignQueues(runtime, external.name);
  const draft = draftOf(runtime, recipe.name, prepared, policy, blueprint, starts);
  let takingOn: Promise<HeadStart> | undefined;
  for (const worker of runtime.workers.values()) takingOn ??= worker.takeOn(draft);
  if (!takingOn) dispatchAll(draft, draft.ready);
  const headStart = takingOn && (await takingOn);
  let verdict: Verdict | undefined;
  runtime.turnstile.sent();
  try {
    const write = runtime.seal(draft);
    runtime.watcher.expect(draft.flow);
    for (;;) {
      verdict = await runtime.send(write);
      if (verdict.is === 'ok') return { flow: runtime.committed(draft, verdict), created: true };
      if (verdict.is === 'overlap') throw new FlowOverlapError(recipe.name, verdict.flow);
      const row = await runtime.connection.readFlow(prepared.id);
      if (!row) continue;
      const flow = toFlowState(row);
      // The reply to an earlier try of this very write was lost, and the flow has moved on since.
      if (flow.meta.uid === prepared.uid) return { flow, created: true };
      return reuse(runtime, recipe, prepared, flow, blueprint, starts);
    }
  } finally {
    runtime.turnstile.answered();
    headStart?.(verdict);
  }
}

function draftOf(
  runtime: Runtime,
  name: string,
  prepared: Prepared,
  policy: Policy,
  blueprint: Blueprint,
  starts: boolean,
): Draft {
  const now = runtime.now();
  const { id, uid, input, headers } = prepared;
  const meta = { uid, next: 0, headers, ...policy } as FlowMeta;
  const position = nextPosition(now);
  const blank: FlowState = {
    id,
    name,
    position,
    input,
    tally: {},
    epoch: '',
    status: 'pending',
    startedAt: null,
    finishedAt: null,
    expiresAt: meta.ttl === undefined ? null : now + meta.ttl,
    uniqueKey: null,
    meta,
    output: null,
    error: null,
  };
  const draft = new Draft(new FlowView(runtime, blank), now);
  draft.write.epoch = null;
  draft.write.create = { name, position, input };
  const { scope, roots } = placeTop(draft, blueprint, FLOW);
  draft.flow.meta.scope = scope;
  draft.report('flow.created');
  if (!starts) return draft;
  activate(draft);
  beginScope(draft, FLOW, roots);
  advance(draft);
  return draft;
}

async function reuse(
  runtime: Runtime,
  recipe: Recipe,
  prepared: Prepared,
  flow: FlowState,
  blueprint: Blueprint | undefined,
  starts: boolean,
): Promise<Created> {
  if (flow.name !== recipe.name) {
    throw new FlowConflictError(
      `The id "${flow.id}" belongs to a flow of ${flow.name}, not ${recipe.name}. Use another id.`,
    );
  }
  const view = new FlowView(runtime, flow);
  const argsOf = (codec: Codec, input: string): unknown => codec.decode<FlowInput>(input, null, 'input').args;
  const paramsOf = (codec: Codec, job?: { name: string; input: string }): unknown =>
    job?.input ? codec.decode<{ params: unknown }>(job.input, job.name, 'input').params : {};
  const isSame = recipe.isSingle
    ? isDeepStrictEqual(
        paramsOf(view.codec, (await view.read([0], false))[0]),
        paramsOf(prepared.codec, blueprint?.jobs[0]),
      )
    : isDeepStrictEqual(argsOf(view.codec, flow.input), argsOf(prepared.codec, prepared.input));
  if (!isSame) {
    const what = recipe.isSingle ? 'params' : 'arguments';
    throw new FlowConflictError(
      `The id "${flow.id}" belongs to a flow of ${flow.name} with other ${what}. Use another id.`,
    );
  }
  const isToStart = starts && flow.status === 'pending';
  return {
    flow: isToStart ? await operate(runtime, flow.id, flow.meta.uid, start({ ifPending: true })) : flow,
    created: false,
  };
}
