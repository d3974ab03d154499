/// <reference types="node" preserve="true" />
import { duration } from './document/fields.ts';
import { condition, steps, value } from './engine/fields.ts';

export { z } from 'zod';
export { type Caller, host } from './access/caller.ts';
export type { Log } from './base/log.ts';
export type { ConfigInput } from './config/schema.ts';
export {
  type Bridge,
  type BridgeOptions,
  type BridgeReply,
  createBridge,
  type Definition,
  type ExecuteOptions,
} from './create-bridge.ts';
export { ExactNumber } from './data/exact-number.ts';
export type { Json, JsonObject } from './data/json.ts';
export { parseJson, stringifyJson } from './data/json-text.ts';
export type { Finding } from './document/finding.ts';
export { defineStep, type StepCompiler, type StepContext, type StepKind } from './engine/step-kind.ts';
export type { RunTrace } from './engine/trace.ts';
export type { FailureCode } from './failure/codes.ts';
export { Failure } from './failure/failure.ts';
export { StartError } from './failure/start-error.ts';
export type { Saved } from './registry/workflow-service.ts';
export { defineFunction } from './service/plugins/define-function.ts';
export type { BridgeService } from './service/service.ts';
export type { Transformed, TransformRequest } from './service/transform.ts';
export type { ListenOptions } from './transports/listen.ts';
export type { Condition, ExpressionFunction, Value } from './values/value.ts';

/** The kinds of field that the compiler reads for a step. Any other field is a plain zod schema. */
export const field = { value, condition, steps, duration };
