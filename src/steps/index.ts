import type { StepKind } from '../engine/step-kind.ts';
import { cacheStep } from './cache.ts';
import { callStep } from './call.ts';
import { foreachStep } from './foreach.ts';
import { grpcStep } from './grpc/grpc-step.ts';
import { httpStep } from './http/http-step.ts';
import { lookupStep } from './lookup.ts';
import { loopStep } from './loop.ts';
import { parallelStep } from './parallel.ts';
import { publishStep } from './publish.ts';
import { scriptStep } from './script/script-step.ts';
import { sequenceStep } from './sequence.ts';
import { awaitStep, signalStep } from './signals.ts';
import { startStep } from './start.ts';
import { stateStep } from './state.ts';
import { statusStep } from './status.ts';
import { switchStep } from './switch.ts';
import { taskStep } from './task.ts';
import { transformStep } from './transform.ts';
import { waitStep } from './wait.ts';

export const builtInSteps: readonly StepKind[] = [
  httpStep,
  grpcStep,
  parallelStep,
  sequenceStep,
  switchStep,
  foreachStep,
  loopStep,
  transformStep,
  lookupStep,
  scriptStep,
  statusStep,
  callStep,
  startStep,
  taskStep,
  cacheStep,
  stateStep,
  publishStep,
  waitStep,
  awaitStep,
  signalStep,
];
