export type * from './engine/backend.js';
export { FORMAT_VERSION, SMALL_FLOW } from './engine/backend.js';
export type { DecisionOptions } from './engine/client/flow.js';
export { Flow } from './engine/client/flow.js';
export type { CreateOptions, EnqueueOptions, FlowOf, FlowOptions } from './engine/client/options.js';
export type { WorkerOptions } from './engine/client/start-worker.js';
export { Gush } from './engine/client/gush.js';
export type { JobsOptions, LogsOptions } from './engine/client/jobs.js';
export type { FlowQuery, ListOptions } from './engine/client/listing.js';
export type { HeldLock, LockInfo, LockOptions } from './engine/locks/locks.js';
export type { JobQuery, JobSort } from './engine/client/search.js';
export type { ScheduleOptions } from './engine/schedules/schedule.js';
export type { QueueHandle } from './engine/client/queues.js';
export type { RunOptions } from './engine/client/run.js';
export type { WaitOptions } from './engine/client/wait.js';
export type * from './engine/data.js';
export type {
  Directive,
  ExecOptions,
  ExecResult,
  JobClass,
  Payload,
  Resources,
  Result,
} from './engine/definition/job.js';
export { Job } from './engine/definition/job.js';
export type { Backoff, JobOptions, Limit } from './engine/definition/options.js';
export type { Ref } from './engine/definition/ref.js';
export type { Proposal } from './engine/definition/site.js';
export type { BlockOptions, ExternalOptions, GateOptions, OutputOf, StepOptions } from './engine/definition/types.js';
export type { WorkflowClass } from './engine/definition/workflow.js';
export { Workflow } from './engine/definition/workflow.js';
export * from './engine/errors.js';
export type { EventType, FlowEvent, GushEvent, JobEvent, WorkerEvent } from './engine/events.js';
export { Graph } from './engine/graph.js';
export type { Logger, LogLevel } from './engine/runtime/logger.js';
export type { FlowProposal, Middleware, RunInfo, RunMiddleware } from './engine/runtime/middleware.js';
export type { ResourceFactory, ResourceOptions } from './engine/runtime/resources.js';
export type { Settings } from './engine/runtime/settings.js';
export type { FlowStatus, JobState } from './engine/states.js';
export type { Duration, Ttl } from './engine/values/duration.js';
export type { Json, Serialization } from './engine/values/json.js';
export type { Serializer, ValueContext } from './engine/values/serializer.js';
export { json } from './engine/values/serializer.js';
export type { Webhook } from './engine/webhooks/settings.js';
export type { Worker } from './engine/worker/worker.js';
export type { AdmissionRule, Candidate, Ruling } from './engine/admission/admission.js';
export { businessHours, dayOfWeek, featureFlag, paramsMatch, timeWindow } from './engine/admission/rules.js';
export type { BatcherOptions, JobBatcher } from './engine/client/batch.js';
export { encrypted } from './serializers/encrypted.js';
export type { KeyOptions } from './serializers/keys.js';
export { msgpack, type MsgpackValue } from './serializers/msgpack.js';
export type { ReferencedFile, ReferenceKind, References, SignedReference } from './serializers/references.js';
export { references, SignedReferenceError } from './serializers/references.js';
export { signed } from './serializers/signed.js';
