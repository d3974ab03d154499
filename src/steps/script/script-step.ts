import { z } from 'zod';
import { isJsonObject, type Json, type JsonObject } from '../../data/json.ts';
import { stringifyJson } from '../../data/json-text.ts';
import { count, duration } from '../../document/fields.ts';
import { value } from '../../engine/fields.ts';
import { asJson } from '../../engine/journal/recordable.ts';
import type { ScriptResult } from '../../engine/ports/sandbox.ts';
import type { Block } from '../../engine/program.ts';
import { type Awaitable, defineStep, type StepContext, type StepResponse } from '../../engine/step-kind.ts';
import { Failure } from '../../failure/failure.ts';
import { UNKNOWN } from '../../shapes/shape.ts';
import { toPlain } from '../../values/paths.ts';
import { type BatchCounts, Batches, batchesShape, perBatchField } from '../batches.ts';
import { inspectCode } from './inspect-code.ts';

type Round = (response: StepResponse | undefined, link: Json, state: Json) => Awaitable<ScriptResult>;

interface Loop {
  every: number;
  maxRounds: number;
  perBatch: Block | undefined;
}

interface QueuedLink {
  link: JsonObject;
  /** The URL of the response that gave it. */
  from: string;
  follow: StepResponse['follow'];
}

type Checkpoint = {
  state: Json;
  last: JsonObject;
  queued: number;
  counts: BatchCounts;
  queue: { link: JsonObject; from: string }[];
};

const LINKS_PER_CHECKPOINT = 100;

export const scriptStep = defineStep({
  type: 'script',
  summary:
    'Runs JavaScript in a sandbox. The output is its `data`; one that sets `nextLinks` repeats the http step before it.',
  fields: {
    code: z
      .string()
      .min(1)
      .meta({ 'x-field': 'code' })
      .describe('Sees `input` and `response`, and sets `data`. Never interpolated.'),
    input: value().optional().describe('What the code reads as `input`.'),
    every: duration().prefault('1s').describe('The wait before a link that equals the one just fetched.'),
    maxRounds: count().default(10_000).describe('More rounds than this are an error.'),
    perBatch: perBatchField,
  },
  shape: ({ perBatch }, flow) => batchesShape(perBatch, UNKNOWN, flow) ?? UNKNOWN,
  compile({ code, input, every, maxRounds, perBatch }, compiler) {
    const { fault, names, declared } = inspectCode(code);
    const loops = names.has('nextLinks') || declared.has('nextLinks');
    const readsResponse = names.has('response');
    const { previous } = compiler;
    const followsHttp =
      previous !== undefined && (previous.action === undefined || previous.action.responds === 'once');
    if (fault) compiler.report({ code: 'script_syntax', path: ['code'], message: `In the script: ${fault}.` });
    else if (!followsHttp && (loops || (readsResponse && !declared.has('response')))) {
      const advice =
        previous?.action?.responds === 'inPages'
          ? `, but the step before it has many responses. Give the script its items through "input".`
          : ', so it must come right after an http step, in the same sequence.';
      const message = `The script uses "${loops ? 'nextLinks' : 'response'}"${advice}`;
      compiler.report({ code: 'not_available', path: ['code'], message });
    } else if (perBatch && !loops) {
      compiler.report({
        code: 'invalid_value',
        path: ['perBatch'],
        atKey: true,
        message: '"perBatch" needs a script that sets "nextLinks".',
      });
    }
    return {
      looksAtOtherSteps: loops || readsResponse,
      async run(step) {
        const given = input?.evaluate(step) ?? (input ? null : {});
        const round: Round = (response, link, state) => {
          const globals = { input: given, response: readsResponse && response ? asData(response) : null, link, state };
          const how = asJson<ScriptResult>(() => [stringifyJson(globals)]);
          return step.observe(() => step.ports.sandbox.run({ code, globals, log: step.log }, step.cancellation), how);
        };
        if (loops) return followLinks(round, { every, maxRounds, perBatch }, step);
        const { data = null, nextLinks } = await round(step.previousResponse, null, {});
        if (!nextLinks) return data;
        throw new Failure(
          'script_error',
          'For its links to be followed, a script must set nextLinks by that plain name.',
        );
      },
    };
  },
});

function asData({ status, headers, body }: StepResponse): JsonObject {
  return { status, headers: toPlain<Json>(headers), body };
}

async function followLinks(round: Round, { every, maxRounds, perBatch }: Loop, step: StepContext): Promise<Json> {
  const batches = new Batches(step, perBatch);
  const first = step.previousResponse;
  if (!first)
    throw new Failure('missing_value', 'The http step before the script has no response: it failed or was skipped.');
  const resumed = (await step.resume()) as Checkpoint | undefined;
  const queue: QueuedLink[] = (resumed?.queue ?? []).map(({ link, from }) => ({
    link,
    from,
    follow: (next, context) => first.follow(next, context, from),
  }));
  let { state, last, queued }: Omit<Checkpoint, 'queue' | 'counts'> = resumed ?? { state: {}, last: {}, queued: 0 };
  const take = async (response: StepResponse, link: Json, heldBytes: number): Promise<void> => {
    const result = await round(response, link, state);
    state = result.state ?? {};
    await batches.take([result.data ?? []].flat(), heldBytes);
    for (const next of linksIn(result.nextLinks)) {
      queue.push({ link: next, from: response.url, follow: response.follow });
      queued++;
    }
    if (queued >= maxRounds) {
      throw new Failure('incomplete_read', `The script still has links to follow beyond maxRounds (${maxRounds}).`);
    }
    // A checkpoint holds the whole queue, so a long one gets them less often.
    if (!batches.canCheckpoint || batches.counts.pages % Math.ceil(queue.length / LINKS_PER_CHECKPOINT) !== 0) return;
    step.checkpoint(
      (): Checkpoint => ({
        state,
        last,
        queued,
        counts: batches.counts,
        queue: queue.map(({ link, from }) => ({ link, from })),
      }),
    );
  };
  if (resumed) batches.resumeAt(resumed.counts);
  else await take(first, null, 0);
  for (let next = queue.shift(); next; next = queue.shift()) {
    if (isSameLink(next.link, last)) await step.sleep(every);
    last = next.link;
    const response = await next.follow(next.link, step);
    await take(response, next.link, response.size);
  }
  return batches.output();
}

function linksIn(nextLinks: Json | undefined): JsonObject[] {
  const links = nextLinks || [];
  if (Array.isArray(links) && links.every(isJsonObject)) return links;
  throw new Failure(
    'script_error',
    '"nextLinks" must be null or a list of objects, such as [{ cursor }] or [{ url }].',
  );
}

function isSameLink(a: JsonObject, b: JsonObject): boolean {
  const keys = Object.keys(a);
  return keys.length === Object.keys(b).length && keys.every((key) => stringifyJson(a[key]) === stringifyJson(b[key]));
}
