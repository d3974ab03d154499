import { definedFields } from '../base/defined-fields.ts';
import { isJsonObject, type Json, type JsonObject } from '../data/json.ts';
import type { RunResult } from '../engine/run-options.ts';
import type { RunTrace } from '../engine/trace.ts';
import type { CannedWorld } from './canned-world.ts';
import { diff, matches, onlyNamed } from './compare.ts';
import type { Mismatch } from './expected-calls.ts';
import { bodyInBase64, bodyLike, bodyValue, headerValues } from './messages.ts';
import type { ExpectedResult } from './test-format.ts';
import type { TestState } from './test-state.ts';

/** How a run departed from its case; empty if it passed. */
export function judge(expect: ExpectedResult, result: RunResult, world: CannedWorld, state: TestState): Mismatch[] {
  // A signal under the wrong key makes the run time out, and all else follows from that.
  if (world.signals.missedOne) return world.signals.unmet();
  if (world.unexpected) return [world.unexpected];
  const wrongOutcome = checkOutcome(expect, result);
  return wrongOutcome ? [wrongOutcome] : [...world.unmet(), ...checkReply(expect, result, world.signals.sent, state)];
}

/** A case that names neither a status nor a problem expects success. */
function checkOutcome({ status, problem }: ExpectedResult, { reply, failure }: RunResult): Mismatch | undefined {
  const failed = failure !== undefined || reply.status >= 400;
  if (status === undefined ? failed === (problem !== undefined) : status === reply.status) return undefined;
  const lines = [`Expected ${status ?? (problem ? 'a problem' : 'success')}, but the reply is ${reply.status}.`];
  if (failure) {
    const { step, privateDetail } = failure.facts;
    lines.push(`${step === undefined ? 'The run' : `Step "${step}"`} failed with ${failure.code}: ${failure.message}`);
    if (privateDetail) lines.push(privateDetail);
  }
  return { path: ['expect', 'status'], message: lines.join('\n') };
}

function checkReply(
  { headers, body, base64, problem, steps, signals, state }: ExpectedResult,
  { reply, trace }: RunResult,
  sent: JsonObject[],
  kept: TestState,
): Mismatch[] {
  const mismatches: Mismatch[] = [];
  function check(field: keyof ExpectedResult, expected: Json, actual: Json): void {
    if (matches(expected, actual)) return;
    mismatches.push({ path: ['expect', field], message: `"${field}" is not as expected:\n${diff(expected, actual)}` });
  }
  if (headers) check('headers', headers, onlyNamed(headers, headerValues(reply.headers)));
  if (body !== undefined) check('body', body, bodyLike(body, reply));
  if (base64 !== undefined) check('base64', base64, bodyInBase64(reply));
  if (problem) {
    const members = bodyValue(reply);
    check('problem', problem, isJsonObject(members) ? onlyNamed(problem, members) : members);
  }
  if (steps) check('steps', steps, onlyNamed(steps, stepStates(trace)));
  if (state) check('state', kept.asWritten(state), kept.entries);
  if (signals) {
    const expected = signals.map(definedFields);
    check(
      'signals',
      expected,
      sent.map((signal, index) => onlyNamed(expected[index] ?? signal, signal)),
    );
  }
  return mismatches;
}

/** For a step that ran more than once, its last state. */
function stepStates({ steps }: RunTrace): JsonObject {
  return Object.fromEntries(steps.map(({ id, state }) => [id, state]));
}
