/** Shows a flow's progress while something waits for it. */
import { setTimeout as sleep } from 'node:timers/promises';
import type { Flow } from '../engine/client/flow.js';
import { hasEnded } from '../engine/states.js';
import { EXIT } from './failure.js';
import { type Parts, reportFlow } from './report.js';
import type { Session } from './session.js';
import { plainView } from './views/plain.js';
import { type Budget, type Snapshot, snapshotOf } from './views/snapshot.js';

export interface ProgressView {
  /** The least time between two looks, in milliseconds. */
  pace: number;
  show(snapshot: Snapshot): void;
  close(): void;
}

export interface FollowOptions {
  /** On a terminal, ask about each gate that opens. */
  asks?: boolean;
  /** Holds the first look back until this resolves. */
  from?: Promise<void>;
}

const BUDGET: Budget = { whole: 300, first: 0, samples: { running: 8, waiting: 8, failed: 4, enqueued: 1 } };
/** Looking takes at most about a tenth of the time, however big the flow or slow the backend. */
const REST_PER_LOOK = 10;
const LONGEST_REST = 5000;

/** Ink draws nothing but its last frame in CI. */
const isLive = (): boolean => process.stderr.isTTY && process.env.TERM !== 'dumb' && !process.env.CI;

async function viewFor(flow: Flow, { asks = false }: FollowOptions): Promise<ProgressView> {
  if (!isLive()) return plainView();
  // React picks its build as it loads. The development one is slow, and keeps a record of every frame.
  const { env } = process;
  const { NODE_ENV } = env;
  env.NODE_ENV = 'production';
  try {
    const { liveView } = await import('./views/live.js');
    return liveView(asks && process.stdin.isTTY ? (gate, verdict) => flow[verdict](gate) : undefined);
  } finally {
    if (NODE_ENV === undefined) delete env.NODE_ENV;
    else env.NODE_ENV = NODE_ENV;
  }
}

export async function follow(
  session: Session,
  flow: Flow,
  work: () => Promise<unknown>,
  options: FollowOptions = {},
): Promise<void> {
  if (hasEnded(flow.status)) return;
  const watched = await session.gush.find(flow.id);
  const view = await viewFor(watched, options);
  const done = new AbortController();
  const look = async (): Promise<void> => {
    // Whatever is wrong with the flow or the backend, the work itself reports.
    const snapshot = await watched
      .reload()
      .then(() => snapshotOf(watched, BUDGET))
      .catch(() => undefined);
    if (snapshot && !done.signal.aborted) view.show(snapshot);
  };
  const keepLooking = async (): Promise<void> => {
    await options.from;
    while (!done.signal.aborted) {
      const began = performance.now();
      await look();
      await sleep(Math.max(view.pace, Math.min((performance.now() - began) * REST_PER_LOOK, LONGEST_REST)));
    }
  };
  try {
    const working = work();
    void keepLooking();
    await working;
    if (!isLive()) await look();
  } finally {
    done.abort();
    view.close();
  }
}

/** Prints how a flow that was waited for came out, and fails the command unless it finished. */
export async function conclude(session: Session, flow: Flow, parts?: Parts): Promise<void> {
  if (flow.status !== 'finished') process.exitCode = EXIT.failure;
  await reportFlow(session, flow, parts);
}

export async function awaitEnd(
  session: Session,
  flow: Flow,
  timeout: string | undefined,
  parts?: Parts,
): Promise<void> {
  await follow(session, flow, () => flow.wait({ timeout, orStopped: true }));
  await conclude(session, flow, parts);
}
