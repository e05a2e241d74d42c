/** The base of every error that gush raises. Its message names the cause and the cure, so it needs no stack. */
export class GushError extends Error {
  override name = 'GushError';
  /** Stable across releases, unlike the message. */
  code = 'GUSH_ERROR';
}

/** A workflow, job or option is not well formed. */
export class DefinitionError extends GushError {
  override name = 'DefinitionError';
  override code = 'GUSH_DEFINITION';
}

export class SettingsError extends GushError {
  override name = 'SettingsError';
  override code = 'GUSH_SETTINGS';
}

export class GushfileError extends GushError {
  override name = 'GushfileError';
  override code = 'GUSH_GUSHFILE';
}

/** Arguments or params do not fit their schema, or a call's own input is wrong. */
export class ValidationError extends GushError {
  override name = 'ValidationError';
  override code = 'GUSH_VALIDATION';
}

/** A value cannot be stored as it is, or a stored one has been tampered with. */
export class SerializationError extends GushError {
  override name = 'SerializationError';
  override code = 'GUSH_SERIALIZATION';
}

/** This process lacks the key or serializer for a stored value. Another process may have it. */
export class UnreadableValueError extends GushError {
  override name = 'UnreadableValueError';
  override code = 'GUSH_UNREADABLE_VALUE';
}

/** A value or graph is past `maxPayload`, `maxJobs` or the nesting depth. */
export class LimitError extends GushError {
  override name = 'LimitError';
  override code = 'GUSH_LIMIT';
}

export class UnknownClassError extends GushError {
  override name = 'UnknownClassError';
  override code = 'GUSH_UNKNOWN_CLASS';
}

export class FlowNotFoundError extends GushError {
  override name = 'FlowNotFoundError';
  override code = 'GUSH_FLOW_NOT_FOUND';
}

export class JobNotFoundError extends GushError {
  override name = 'JobNotFoundError';
  override code = 'GUSH_JOB_NOT_FOUND';
}

/** The id belongs to a flow of another workflow or with other arguments. */
export class FlowConflictError extends GushError {
  override name = 'FlowConflictError';
  override code = 'GUSH_FLOW_CONFLICT';
}

/** `unique` refused to start a flow beside the one named by `flowId`. */
export class FlowOverlapError extends GushError {
  override name = 'FlowOverlapError';
  override code = 'GUSH_FLOW_OVERLAP';
  readonly flowId: string;

  constructor(workflow: string, flowId: string) {
    super(`${workflow} is unique, and flow ${flowId} has started and not ended. Wait for it, or cancel it.`);
    this.flowId = flowId;
  }
}

/** The flow or job is in a state that does not allow the operation. */
export class FlowStateError extends GushError {
  override name = 'FlowStateError';
  override code = 'GUSH_FLOW_STATE';
}

/** Thrown by `result()` for a flow that did not finish; `cause` is the error that ended it. */
export class FlowFailedError extends GushError {
  override name = 'FlowFailedError';
  override code = 'GUSH_FLOW_FAILED';
}

export class WaitTimeoutError extends GushError {
  override name = 'WaitTimeoutError';
  override code = 'GUSH_WAIT_TIMEOUT';
}

/** `outputOf` was asked for an output that the job does not have. */
export class OutputError extends GushError {
  override name = 'OutputError';
  override code = 'GUSH_OUTPUT';
}

/** The backend could not be reached, or refused. Its message names the address, never a password. */
export class BackendError extends GushError {
  override name = 'BackendError';
  override code = 'GUSH_BACKEND';
  /** The same call may succeed in a moment: a lost connection, a deadlock, a failover. */
  readonly transient: boolean;

  constructor(message: string, options: ErrorOptions & { transient: boolean }) {
    super(message, options);
    this.transient = options.transient;
  }
}

/** The store has another version of the stored format. */
export class FormatError extends GushError {
  override name = 'FormatError';
  override code = 'GUSH_FORMAT';
}

/** Throw it from a job to fail with no further retry. */
export class AbortJob extends GushError {
  override name = 'AbortJob';
  override code = 'GUSH_ABORTED';
}

/** An attempt or a flow ran past its `timeout`, or a gate got no decision in time. Also a `signal.reason`. */
export class TimeoutError extends GushError {
  override name = 'TimeoutError';
  override code = 'GUSH_TIMEOUT';
}

/** The job did not start within its `startWithin`. */
export class JobExpiredError extends GushError {
  override name = 'JobExpiredError';
  override code = 'GUSH_JOB_EXPIRED';
}

/** The job's worker died while running it. */
export class WorkerLost extends GushError {
  override name = 'WorkerLost';
  override code = 'GUSH_WORKER_LOST';
}

/** The `signal.reason` of a job that was cancelled or taken from its worker. */
export class CancelledError extends GushError {
  override name = 'CancelledError';
  override code = 'GUSH_CANCELLED';
}

/** The `signal.reason` of a job whose worker is closing. The job runs again elsewhere. */
export class ShutdownError extends GushError {
  override name = 'ShutdownError';
  override code = 'GUSH_SHUTDOWN';
}

/** A program that a job ran could not start, or did not exit with 0. */
export class ExecError extends GushError {
  override name = 'ExecError';
  override code = 'GUSH_EXEC';
  exitCode: number | null = null;
  stdout = '';
  stderr = '';
}

export class GateRejectedError extends GushError {
  override name = 'GateRejectedError';
  override code = 'GUSH_GATE_REJECTED';
}

/** The job of an external step failed or vanished. The message and stack of a failure are the other worker's. */
export class ExternalJobError extends GushError {
  override name = 'ExternalJobError';
  override code = 'GUSH_EXTERNAL_JOB';
}

/** A webhook's target did not take an event. */
export class WebhookError extends GushError {
  override name = 'WebhookError';
  override code = 'GUSH_WEBHOOK';
}

/** `gush.lock` did not get its lock within the `timeout`. */
export class LockTimeoutError extends GushError {
  override name = 'LockTimeoutError';
  override code = 'GUSH_LOCK_TIMEOUT';
}

/** A lock ran out, or was taken over, before its function ended. */
export class LockLostError extends GushError {
  override name = 'LockLostError';
  override code = 'GUSH_LOCK_LOST';
}

/** An admission rule skipped a flow, so nothing was stored. `tryEnqueue` and `tryStart` give null instead. */
export class AdmissionSkippedError extends GushError {
  override name = 'AdmissionSkippedError';
  override code = 'GUSH_ADMISSION_SKIPPED';
}

export class AdmissionRejectedError extends GushError {
  override name = 'AdmissionRejectedError';
  override code = 'GUSH_ADMISSION_REJECTED';
}

/** Goes by the code rather than `instanceof`, which fails when a project holds two copies of gush. */
export function isGushError(error: unknown, code?: string): error is GushError {
  if (!(error instanceof Error) || !('code' in error) || typeof error.code !== 'string') return false;
  return code === undefined ? error.code.startsWith('GUSH_') : error.code === code;
}
