export { type BlockCode, type ErrorCode, OncewardError, type Reason } from "./core/errors.js";
export { atLeast, levels } from "./core/isolation.js";
export { limits } from "./core/limits.js";
export type { DoubtCause, Isolation, JsonSchema, Pin } from "./core/records.js";
export type { Status } from "./core/waiting.js";
export type { Duration } from "./runtime/arguments.js";
export type { ByOptions, Receipt } from "./runtime/client/client.js";
export type { ForkOptions } from "./runtime/client/forking.js";
export type { HistoryEntry } from "./runtime/client/history.js";
export type { ListOptions } from "./runtime/client/listing.js";
export type { Drift, RebindOptions } from "./runtime/client/rebinding.js";
export type { StartOptions } from "./runtime/client/starting.js";
export type { Chunk, StreamOptions } from "./runtime/client/streaming.js";
export type { Target } from "./runtime/client/targets.js";
export type { Verification } from "./runtime/client/verifying.js";
export type { AskView, DoubtView, ErrorView, RunView } from "./runtime/client/views.js";
export type { CloseOptions, Engine } from "./runtime/engine.js";
export type { Host } from "./runtime/host.js";
export { type OpenOptions, open } from "./runtime/open.js";
export type { QueueOptions } from "./runtime/queue/options.js";
export type { CustomType, CustomTypes } from "./runtime/values/codec.js";
export { definite, permanent } from "./runtime/values/marks.js";
export type { Schema } from "./runtime/values/schemas.js";
export type * from "./runtime/workflow/context.js";
export { type ImportedContext, importContext } from "./runtime/workflow/imported-context.js";
export type { AttemptInfo, Meta, Plugin, RunInfo } from "./runtime/workflow/plugin.js";
export {
  type Requirements,
  type Resolution,
  type Resource,
  type ResourceOptions,
  resource,
} from "./runtime/workflow/resource.js";
export { type IsolationLevel, type Workflow, type WorkflowOptions, workflow } from "./runtime/workflow/workflow.js";
export type { Sql } from "./store/store.js";
