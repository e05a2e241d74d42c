import type { IQueueBackend, WorkerOptions } from 'bullmq';

/** What every BullMQ backend is given besides its connection. */
export type QueueSettings = Required<Pick<WorkerOptions, 'lockDuration' | 'stalledInterval' | 'maxStalledCount'>>;

/** One consumer's means of sleeping until its queue may have something. */
export interface Doorbell {
  /** Blocks until a wake-up, for at most this long. May reject; must settle soon after `close`. */
  wait(seconds: number): Promise<unknown>;
  close(): Promise<void>;
}

/** What differs between the databases that BullMQ runs on. Names are encoded already, so BullMQ accepts them. */
export interface Driver {
  /** Calls BullMQ's backend factory. Import BullMQ here and not before: loading it takes over 100 ms. */
  open(name: string, settings: QueueSettings): Promise<IQueueBackend>;
  /** `backend` is what `open` gave for this queue, and is shared with other consumers. */
  doorbell(backend: IQueueBackend, name: string): Doorbell;
  /** Wakes one consumer of the queue, or all. */
  passOn(backend: IQueueBackend, name: string): Promise<unknown>;
  /** Drops a wake-up that nobody has used. It must reach the server before whatever is asked next. */
  hush?(backend: IQueueBackend): Promise<unknown>;
  /** Runs a call under a time limit, and turns whatever it throws into a `BackendError`. */
  guard<T>(call: () => Promise<T>): Promise<T>;
}
