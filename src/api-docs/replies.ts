import type { JsonObject } from '../data/json.ts';
import type { Plan } from '../engine/plan.ts';
import type { Contract, ReplyShape } from '../engine/review/contract.ts';
import { bodyAsRead } from '../engine/review/review.ts';
import { isFile, objectOf, type Shape, TEXT, UNKNOWN, union } from '../shapes/shape.ts';
import { schemaOfShape } from '../shapes/to-schema.ts';

export interface DocumentedReply {
  /** Undefined where it is computed. */
  status: number | undefined;
  mediaType: string;
  /** Undefined if it has no body. */
  schema: JsonObject | undefined;
  /** `schema` is the workflow's `outputSchema`. */
  isDeclared: boolean;
}

export type Replies = Pick<Contract, 'replies' | 'earlyReplies'>;

const UNKNOWN_REPLY: ReplyShape = { status: 200, contentType: undefined, body: UNKNOWN };
const WAITING_REPLY: ReplyShape = { status: 202, contentType: undefined, body: objectOf({ runId: TEXT }) };

/** One for each status and media type, the usual one first. `awaits` counts the workflows that it calls. */
export function documentedReplies(plan: Plan, known: Replies | undefined, awaits: boolean): DocumentedReply[] {
  const { replies = [UNKNOWN_REPLY], earlyReplies = [] } = known ?? {};
  const early = earlyReplies.map((reply) => reply ?? WAITING_REPLY);
  // A called workflow can wait too, and a repeat under the key of a run that waits gets the usual 202.
  if (awaits && !early.some(({ status }) => status === 202)) early.push(WAITING_REPLY);
  const groups = new Map<string, Omit<DocumentedReply, 'schema'> & { bodies: Shape[] }>();
  for (const reply of [...replies, ...early]) {
    // A last step that ends the run leaves nothing for the usual reply.
    if (reply.body.variants.length === 0 && replies.length > 1) continue;
    const { status } = reply;
    const mediaType = mediaTypeOf(reply);
    const isDeclared = plan.outputSchema !== undefined && (status ?? 200) < 300 && !early.includes(reply);
    const group = groups.get(`${status} ${mediaType}`) ?? { status, mediaType, isDeclared, bodies: [] };
    group.bodies.push(bodyAsRead(reply));
    groups.set(`${status} ${mediaType}`, group);
  }
  return [...groups.values()].map(({ bodies, ...reply }) => {
    const { variants } = union(bodies);
    const isEmpty = reply.status === 204 || (variants.length === 1 && variants[0]?.kind === 'absent');
    const schema = reply.isDeclared ? plan.outputSchema : schemaOfShape(union(bodies));
    return { ...reply, schema: isEmpty ? undefined : schema };
  });
}

function mediaTypeOf({ contentType, body }: ReplyShape): string {
  // A file has a type of its own.
  if (contentType === undefined) return body.variants.some(isFile) ? '*/*' : 'application/json';
  return /^[\w.+-]+\/[\w.+-]+(?=$|[; ])/.exec(contentType ?? '')?.[0] ?? '*/*';
}
