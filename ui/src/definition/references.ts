import { isJsonObject, type Json, type JsonObject, setOwn } from '../../../src/data/json.ts';
import { formatPath, type Path } from '../../../src/document/finding.ts';
import type { PlanInput } from '../../../src/engine/plan.ts';
import type { RunTrace } from '../../../src/engine/trace.ts';
import type { DraftShapes } from '../../../src/service/drafts/draft-shapes.ts';
import type { Outline, Step } from './outline.ts';
import { isWithin, textAt } from './paths.ts';
import { sampleOf, withFieldsOf } from './samples.ts';
import { isOfCalledWorkflow } from './traced-steps.ts';

export function referenceTo(path: Path): string {
  return `\${${formatPath(path)}}`;
}

const fields = (...names: string[]): JsonObject => Object.fromEntries(names.map((name) => [name, null]));

/** What completion offers at `path`: the names in scope, with their values from the last test run, and the fields of their shapes. */
export function scopeAt(
  outline: Outline,
  path: Path,
  inputs: readonly PlanInput[],
  lastRun: RunTrace | undefined,
  shapes?: DraftShapes,
): JsonObject {
  const { secrets = [], vars = [], tenantValues = [], tenantSecrets = [] } = shapes?.configured ?? {};
  const read = fields(...inputs.filter((input) => input.source === 'context').map((input) => input.name));
  const steps: JsonObject = {};
  const scope: JsonObject = {
    context: withFieldsOf(read, sampleOf(shapes?.context)),
    request: fields('method', 'path', 'params', 'query', 'headers', 'body', 'raw'),
    run: fields('id', 'workflow', 'version', 'scheduledAt'),
    caller: fields('name', 'claims'),
    secrets: fields(...secrets),
    vars: fields(...vars),
    tenant: { id: null, values: fields(...tenantValues), secrets: fields(...tenantSecrets) },
    steps,
  };
  const inspections = new Map(
    lastRun?.steps
      .filter((step) => !isOfCalledWorkflow(lastRun, step, outline))
      .map((step) => [step.id, step.inspection]),
  );
  for (const step of outline.steps) {
    const { output, locals } = shapes?.steps[step.id] ?? {};
    if (isWithin(path, step.path)) {
      for (const [name, known] of Object.entries(localNames(step, path))) {
        setOwn(scope, name, withFieldsOf(known, sampleOf(name === step.outputName ? output : locals?.[name])));
      }
    } else if (step.id && isVisible(outline, step, path)) {
      setOwn(scope, step.outputName, withFieldsOf(inspections.get(step.id)?.output, sampleOf(output)));
      setOwn(steps, step.id, fields('state', 'error', 'status', 'headers'));
    }
  }
  return scope;
}

/** The names that a step adds for the values inside it. */
function localNames(step: Step, path: Path): JsonObject {
  const field = String(path[step.path.length]);
  const lane = step.lanes.find((candidate) => isWithin(path, candidate.path));
  if (field === 'catch') return { error: fields('code', 'status', 'body', 'uncertain') };
  if (field === 'compensate') return fields(step.outputName);
  if (step.type === 'loop' && (lane || isAfterPass(step, path))) return fields('carry', 'index');
  if (lane?.layout === 'loop')
    return fields(field === 'perBatch' ? 'batch' : (textAt(step.value, 'as') ?? 'item'), 'index');
  const seesResponse = ['expect', 'retry', 'output', 'paginate', 'poll'].includes(field);
  return seesResponse ? { response: fields('status', 'headers', 'body') } : {};
}

/** A loop's `next` and `while` see the steps of the pass that has just ended. */
function isAfterPass(step: Step, path: Path): boolean {
  return step.type === 'loop' && ['next', 'while'].some((field) => isWithin(path, [...step.path, field]));
}

function isVisible(outline: Outline, step: Step, from: Path): boolean {
  let lane = outline.top;
  for (;;) {
    const holder = lane.steps.find((candidate) => isWithin(step.path, candidate.path));
    const reader = lane.steps.find((candidate) => isWithin(from, candidate.path));
    if (!reader && (lane.layout === 'loop' || lane.isAside)) return false;
    if (holder && reader && lane.layout !== 'parallel' && lane.steps.indexOf(holder) > lane.steps.indexOf(reader)) {
      return false;
    }
    const inner = holder?.lanes.find((candidate) => isWithin(step.path, candidate.path));
    if (!inner || (holder && inner.steps.includes(step) && !inner.isAside && isAfterPass(holder, from))) return true;
    lane = inner;
  }
}

/** The keys that can follow `typed`, a reference as far as its last dot. */
export function keysAfter(scope: JsonObject, typed: string): [key: string, value: Json][] {
  let value: Json | undefined = scope;
  for (const key of typed.match(/[\w:@#-]+/g) ?? []) {
    value = Array.isArray(value) ? value[Number(key)] : isJsonObject(value) ? value[key] : undefined;
  }
  return isJsonObject(value) ? Object.entries(value).filter(([key]) => /^[\w:@#-]+$/.test(key)) : [];
}
