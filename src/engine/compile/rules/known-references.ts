import { getOwn } from '../../../data/json.ts';
import { nearestName } from '../../../document/nearest.ts';
import { Block, blocksAround, type StepNode } from '../../program.ts';
import type { Outline, Use } from '../outline.ts';
import { findLocal, ROOT_NAMES, visibility } from '../visibility.ts';

const ERROR_FIELDS = ['code', 'status', 'body', 'uncertain'];
const LOCAL_FIELDS: Record<string, readonly string[]> = {
  error: ERROR_FIELDS,
  response: ['status', 'headers', 'body'],
  entry: ['key', 'value'],
};

const HINTS: Record<string, string> = {
  env: 'The environment is read only in the configuration; put the value under `vars` or `secrets`, or in a connection.',
  response: "It exists only in an http step's own expect, retry, output.select, paginate, perBatch and poll.",
  error: 'It exists only inside `catch`; elsewhere read steps.ID.error.',
  item: 'It exists only inside a `foreach` that has no other `as`.',
  carry: 'It exists only inside the `children`, `next` and `while` of a `loop`.',
  batch: 'It exists only inside `perBatch`.',
  input: "The request's values are under `context`.",
};

/** Suggestions compare a name with every other, so a definition with thousands of wrong names gets only some. */
const MAX_SUGGESTIONS = 100;

/** Every name that a value reads exists, and has its value by then. */
export function knownReferences(outline: Outline): void {
  for (const use of outline.uses()) {
    const { root } = use.read;
    const local = findLocal(root, use);
    const target = outline.byOutputName.get(root);
    if (local) checkLocal(use, local instanceof Block && local.layout === 'loop', target, outline);
    else if (root === 'steps') checkStepState(use, outline);
    else if (root === 'secrets') checkField(use, 0, outline.known.secrets, outline);
    else if (Object.hasOwn(ROOT_NAMES, root)) checkField(use, 0, ROOT_NAMES[root], outline);
    else if (target) checkVisible(use, target, 'output', outline);
    // Unlike the names above, `tenant` and `vars` are free for a step to take.
    else if (root === 'vars') checkField(use, 0, outline.known.vars ?? [], outline);
    else if (root === 'tenant') checkField(use, 0, ['id', 'values', 'secrets'], outline);
    else reportUnknown(use, outline);
  }
}

function checkLocal(use: Use, isLoopName: boolean, namesake: StepNode | undefined, outline: Outline): void {
  const { root, at } = use.read;
  if (namesake && visibility(namesake, use, 'output').visible) {
    const message = `"${root}" here hides the output of the step "${namesake.id}". Give that output another name with output.saveas.`;
    outline.report({ code: 'name_in_scope', path: at, message });
  } else if (!isLoopName || root === 'response') {
    checkField(use, 0, getOwn(LOCAL_FIELDS, root), outline);
  }
}

function checkStepState(use: Use, outline: Outline): void {
  const [id, field] = use.read.keys;
  const target = outline.byId.get(String(id));
  if (!target) {
    const message = id === undefined ? 'Name the step, as in steps.ID.state.' : `No step has the id "${id}".`;
    const suggestion =
      outline.byOutputName.get(String(id))?.id ?? suggest(String(id ?? ''), outline.byId.keys(), outline);
    outline.report({ code: 'unknown_name', path: use.read.at, message, suggestion });
    return;
  }
  checkVisible(use, target, 'state', outline);
  const responds = target.action === undefined || target.action.responds;
  checkField(use, 1, responds ? ['state', 'error', 'status', 'headers'] : ['state', 'error'], outline);
  if (field === 'error') checkField(use, 2, ERROR_FIELDS, outline);
}

function checkField({ read }: Use, depth: number, fields: readonly string[] | undefined, outline: Outline): void {
  const key = read.keys[depth];
  if (key === undefined || !fields || fields.includes(String(key))) return;
  const owner = [read.root, ...read.keys.slice(0, depth)].join('.');
  const message = `"${owner}" has no "${key}". ${fields.length > 0 ? `It has: ${fields.join(', ')}.` : 'The configuration sets none.'}`;
  outline.report({ code: 'unknown_name', path: read.at, message, suggestion: nearestName(String(key), fields) });
}

function checkVisible(use: Use, target: StepNode, what: 'output' | 'state', outline: Outline): void {
  const result = visibility(target, use, what);
  if (!result.visible)
    outline.report({ code: 'not_available', path: use.read.at, message: `The step "${target.id}" ${result.why}.` });
}

function reportUnknown(use: Use, outline: Outline): void {
  const { root, at } = use.read;
  const renamed = outline.byId.get(root);
  const hint = renamed ? "That step's output has another name." : getOwn(HINTS, root);
  const suggestion = renamed?.outputName ?? (hint ? undefined : suggest(root, namesAt(use, outline), outline));
  const advice = hint ?? (suggestion ? undefined : `A value from the request is context.${root}.`);
  outline.report({
    code: 'unknown_name',
    path: at,
    message: `Unknown name "${root}".${advice ? ` ${advice}` : ''}`,
    suggestion,
  });
}

function* namesAt(use: Use, outline: Outline): Generator<string> {
  yield* use.locals;
  for (const block of blocksAround(use.node)) yield* block.locals;
  for (const [name, node] of outline.byOutputName) if (node !== use.node) yield name;
  yield* Object.keys(ROOT_NAMES);
  if (outline.known.vars?.length) yield 'vars';
}

function suggest(name: string, candidates: Iterable<string>, outline: Outline): string | undefined {
  return outline.mistakes.length < MAX_SUGGESTIONS ? nearestName(name, candidates) : undefined;
}
