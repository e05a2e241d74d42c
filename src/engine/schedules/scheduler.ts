import type { ScheduleData } from '../data.js';
import { DefinitionError, FlowOverlapError, isGushError, ValidationError } from '../errors.js';
import { cancel } from '../rules/repair/lifecycle.js';
import type { FlowState } from '../rules/model.js';
import { POLL_INTERVAL } from '../runtime/committer.js';
import { createFlow, ignoreConflict } from '../runtime/create.js';
import { operate } from '../runtime/operate.js';
import { workflowRecipe } from '../runtime/recipes.js';
import type { Runtime } from '../runtime/runtime.js';
import { Bell } from '../timing.js';
import { hasEnded } from '../states.js';
import { uniqueId } from '../values/ids.js';
import { describeError } from '../values/serializer.js';
import { suggestion } from '../values/suggest.js';
import { iso } from '../values/time.js';
import { accrue, type Run, type Schedule, type ScheduleState } from './schedule.js';

const SCHEDULE = 'schedule';
/** How often a schedule that waits for its last flow to end looks at it. */
const BUSY_POLL = 200;

interface Stored {
  state: ScheduleState;
  /** Null if the store has none yet. */
  text: string | null;
}

/** Fires the schedules that this process's code defines, while it has a worker. The store decides who fires each time. */
export class Scheduler {
  readonly #runtime: Runtime;
  readonly #schedules = new Map<string, Schedule>();
  readonly #loops = new Map<string, Bell>();

  constructor(runtime: Runtime) {
    this.#runtime = runtime;
  }

  add(schedule: Schedule): void {
    if (this.#schedules.has(schedule.name)) {
      throw new DefinitionError(`There is already a schedule "${schedule.name}". Give each its own name.`);
    }
    if (this.#schedules.size === 0) {
      this.#runtime.emitter.on('worker.started', this.#wake);
      this.#runtime.emitter.on('worker.stopped', this.#wake);
    }
    this.#schedules.set(schedule.name, schedule);
    this.#wake();
  }

  async list(): Promise<ScheduleData[]> {
    const describe = async (schedule: Schedule): Promise<ScheduleData> => {
      const { name, workflow, cron, timezone, overlap } = schedule;
      const { isPaused = false, last, owed } = (await this.#read(name)).state;
      const nextAt = isPaused ? null : iso(schedule.next(this.#runtime.now()));
      const lastRun = last
        ? { at: iso(last.at), outcome: last.outcome, flowId: last.flowId ?? null, error: last.error ?? null }
        : null;
      return { name, workflow, cron, timezone, overlap, paused: isPaused, nextAt, last: lastRun, queued: owed.length };
    };
    return Promise.all([...this.#schedules.values()].map(describe));
  }

  /** Times that pass while it is paused are not made up for. */
  async setPaused(name: string, isPaused: boolean): Promise<void> {
    this.#find(name);
    await this.#change(name, (state) => {
      if (isPaused) return { ...state, isPaused };
      return state.isPaused ? { ...state, isPaused: undefined, cursor: this.#runtime.now() } : state;
    });
    this.#wake();
  }

  /** Starts a flow now, paused or not. It is refused rather than skipped or queued if it may not overlap. */
  async trigger(name: string): Promise<FlowState> {
    const schedule = this.#find(name);
    const { state } = await this.#read(name);
    if (waitsForLast(schedule) && (await this.#isBusy(state)))
      throw new FlowOverlapError(`The schedule ${name}`, state.flowId!);
    const at = this.#runtime.now();
    const flow = await this.#start(schedule, state, at, undefined);
    await this.#change(name, (current) => ({
      ...current,
      flowId: flow.id,
      last: { at, flowId: flow.id, outcome: 'started' },
    }));
    return flow;
  }

  #find(name: string): Schedule {
    const schedule = this.#schedules.get(name);
    if (schedule) return schedule;
    const cure = suggestion(String(name), this.#schedules.keys()) || ' Define it with gush.schedule() in the Gushfile.';
    throw new ValidationError(`Unknown schedule "${name}".${cure}`);
  }

  get #isOnDuty(): boolean {
    return [...this.#runtime.workers.values()].some((worker) => worker.isUp && worker.takesAnyFlow);
  }

  readonly #wake = (): void => {
    for (const bell of this.#loops.values()) bell.ring();
    if (!this.#isOnDuty) return;
    for (const schedule of this.#schedules.values()) if (!this.#loops.has(schedule.name)) void this.#loop(schedule);
  };

  async #loop(schedule: Schedule): Promise<void> {
    const bell = new Bell();
    this.#loops.set(schedule.name, bell);
    while (this.#isOnDuty) {
      const delay = await this.#turn(schedule).catch((error: unknown) => {
        this.#runtime.warn('A schedule could not be dealt with, and is tried again', error, {
          schedule: schedule.name,
        });
        return 5 * POLL_INTERVAL;
      });
      if (delay > 0 && this.#isOnDuty) await bell.wait(delay);
    }
    this.#loops.delete(schedule.name);
  }

  /** Makes at most one change. Answers how long it is until there may be another to make. */
  async #turn(schedule: Schedule): Promise<number> {
    const stored = await this.#read(schedule.name);
    const { state } = stored;
    const now = this.#runtime.now();
    if (state.isPaused) return POLL_INTERVAL;
    const isDue = schedule.next(state.cursor) <= now;
    const isBusy = (isDue || state.owed.length > 0) && waitsForLast(schedule) && (await this.#isBusy(state));
    const accrued = isDue ? accrue(schedule, state, now, isBusy) : state;
    if (accrued !== state || stored.text === null) return this.#write(schedule.name, stored, accrued).then(() => 0);
    // A long sleep is cut up, since the clocks may be set meanwhile.
    const untilNext = Math.min(schedule.next(isDue ? now : state.cursor) - now, 30 * POLL_INTERVAL);
    if (state.owed.length === 0) return untilNext;
    if (isBusy || (state.claimedUntil ?? 0) > now) return Math.min(untilNext, BUSY_POLL);
    const claimedUntil = now + this.#runtime.config.lockDuration;
    if (await this.#write(schedule.name, stored, { ...state, claimedUntil })) await this.#fire(schedule, state);
    return 0;
  }

  /** The flow's id is made of the time, so a worker that takes over from a dead one cannot start a second. */
  async #fire(schedule: Schedule, state: ScheduleState): Promise<void> {
    const at = state.owed[0]!;
    const id = `${schedule.name.slice(0, 400)}@${new Date(at).toISOString()}`;
    let run: Run = { at, flowId: id, outcome: 'started' };
    try {
      if (!(await this.#runtime.connection.readFlow(id)))
        await this.#start(schedule, state, at, id).catch(ignoreConflict);
    } catch (error) {
      if (isGushError(error, 'GUSH_BACKEND')) throw error;
      this.#runtime.warn('A schedule could not make its flow', error, { schedule: schedule.name });
      run = { at, outcome: 'failed', error: describeError(error).name };
    }
    await this.#change(schedule.name, (current) => {
      if (current.owed[0] !== at) return current;
      return {
        ...current,
        owed: current.owed.slice(1),
        claimedUntil: undefined,
        flowId: run.flowId ?? current.flowId,
        last: run,
      };
    });
  }

  async #start(schedule: Schedule, { flowId }: ScheduleState, at: number, id: string | undefined): Promise<FlowState> {
    const { args, ...options } = schedule.flow;
    const given = typeof args === 'function' ? await args(new Date(at)) : args;
    const workflow = this.#runtime.registry.workflow(schedule.workflow);
    const recipe = await workflowRecipe(this.#runtime, workflow, { ...options, id, args: given });
    if (schedule.overlap === 'replace' && flowId !== undefined) {
      await operate(this.#runtime, flowId, undefined, { ...cancel, check: (flow) => !hasEnded(flow.status) }).catch(
        (error: unknown) => {
          if (!isGushError(error, 'GUSH_FLOW_NOT_FOUND')) throw error;
        },
      );
    }
    return (await createFlow(this.#runtime, recipe, true)).flow;
  }

  async #isBusy({ flowId }: ScheduleState): Promise<boolean> {
    const flow = flowId === undefined ? null : await this.#runtime.connection.readFlow(flowId);
    return flow !== null && !hasEnded(flow.status);
  }

  async #read(name: string): Promise<Stored> {
    const [entry] = await this.#runtime.connection.store((store) => store.readEntries(SCHEDULE, [name]));
    return {
      text: entry?.value ?? null,
      state: entry ? (JSON.parse(entry.value) as ScheduleState) : { cursor: this.#runtime.now(), owed: [] },
    };
  }

  #write(key: string, { text: expect }: Stored, state: ScheduleState): Promise<boolean> {
    const value = JSON.stringify({ ...state, stamp: uniqueId() });
    return this.#runtime.connection.store((store) => store.putEntry({ kind: SCHEDULE, key, value, expect }));
  }

  async #change(name: string, change: (state: ScheduleState) => ScheduleState): Promise<void> {
    let stored: Stored;
    do stored = await this.#read(name);
    while (!(await this.#write(name, stored, change(stored.state))));
  }
}

const waitsForLast = ({ overlap }: Schedule): boolean => overlap === 'skip' || overlap === 'queue';
