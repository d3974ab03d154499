import { isJsonObject, type JsonObject } from '../../data/json.ts';
import { formatPath, type Mistake } from '../../document/finding.ts';
import { misfits } from '../../shapes/compare.ts';
import { shapeOfSchema } from '../../shapes/from-schema.ts';
import { ABSENT, isFile, orNull, type Shape, UNKNOWN, union } from '../../shapes/shape.ts';
import type { Outline } from '../compile/outline.ts';
import type { PlanInput } from '../plan.ts';
import type { ReplyFields } from '../step-shapes.ts';
import type { Callees, Contract, ReplyShape } from './contract.ts';
import { Flow } from './flow.ts';
import { reviewNeeds } from './needs.ts';
import { misfitMistake } from './notes.ts';
import { contextShape, inputShape } from './root-shapes.ts';
import { Walk } from './walk.ts';

export interface ReviewSetup {
  readonly callees: Callees;
  readonly inputs: readonly PlanInput[];
  readonly timeout: number | undefined;
  isPluginFunction(name: string): boolean;
}

export interface Reviewed {
  readonly contract: Contract;
  readonly mistakes: readonly Mistake[];
  readonly warnings: readonly Mistake[];
}

/** Follows the shapes of values through a definition, valid or not. It changes nothing that a run uses. */
export function reviewShapes(outline: Outline, definition: JsonObject, setup: ReviewSetup): Reviewed {
  const context = contextShape(definition);
  const flow = new Flow(outline, context, setup.isPluginFunction);
  const walk = new Walk(flow, setup.callees);
  const last = walk.steps();
  const own = outline.compiled.filter(({ node }) => node === undefined);
  const response = Object.fromEntries(
    own.filter(({ field }) => field === 'response').map(({ at, compiled }) => [at[1], compiled]),
  ) as ReplyFields;
  for (const field of own) if (field.compiled !== response.body) flow.check(field);

  const endsEarly = Number.isFinite(flow.endsEarlyAt);
  const usual: ReplyShape[] =
    definition.response === undefined
      ? [{ status: 200, contentType: undefined, body: last }, ...(endsEarly ? [NO_CONTENT] : [])]
      : [walk.reply(response, 200)];
  const inferred = [...usual, ...flow.replies];
  const declared = isJsonObject(definition.outputSchema) ? definition.outputSchema : undefined;
  if (declared) checkDeclared(declared, inferred, definition, flow);
  const promised = declared && shapeOfSchema(declared, { listsAllFields: true });
  // The schema is for the replies that succeed, but a calling workflow gets the body of any.
  const bodies = inferred.map((reply) => (promised && isSuccess(reply) ? promised : orNull(reply.body)));
  const contract: Contract = {
    ...reviewNeeds({ outline, definition, timeout: setup.timeout, callees: setup.callees, notes: flow.notes }),
    context,
    input: inputShape(definition, setup.inputs),
    output: union(bodies),
    replies: inferred,
    earlyReplies: flow.earlyReplies,
    steps: new Map([...flow.steps].map(([{ id }, step]) => [id, step])),
  };
  // A place that has a finding already is not judged again on a guess at what was meant.
  const faulty = new Set(outline.mistakes.map(({ path }) => formatPath(path)));
  const mistakes = flow.notes.mistakes.filter(({ path }) => !faulty.has(formatPath(path)));
  return { contract, mistakes, warnings: flow.notes.warnings };
}

const NO_CONTENT: ReplyShape = { status: 204, contentType: undefined, body: ABSENT };

function isSuccess({ status = 200 }: ReplyShape): boolean {
  return status < 300;
}

/** What a caller reads from a reply. Text under a JSON Content-Type is a document that its author wrote out. */
export function bodyAsRead({ contentType, body }: ReplyShape): Shape {
  const isWrittenOut =
    contentType !== undefined &&
    /json/i.test(contentType ?? 'json') &&
    (body.can('string') || body.variants.some(isFile));
  return isWrittenOut ? UNKNOWN : body;
}

function checkDeclared(schema: JsonObject, replies: ReplyShape[], { response }: JsonObject, { notes }: Flow): void {
  const wanted = shapeOfSchema(schema, { listsAllFields: false });
  for (const [index, reply] of replies.entries()) {
    const isAtResponse = index === 0 && response !== undefined;
    for (const misfit of isSuccess(reply) ? misfits(bodyAsRead(reply), wanted) : []) {
      const mistake = misfitMistake(misfit, ['response', 'body'], 'The outputSchema');
      notes.report(isAtResponse ? mistake : { ...mistake, path: ['outputSchema'] });
    }
  }
}
