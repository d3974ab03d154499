import { stringifyJson } from '../data/json-text.ts';
import { timeLimit } from '../document/fields.ts';
import { value } from '../engine/fields.ts';
import { asJson } from '../engine/journal/recordable.ts';
import { compileReply, responseFields, writeAnswer } from '../engine/message/reply-template.ts';
import { LARGEST_SIGNAL, LONGEST_SIGNAL_KEY } from '../engine/ports/signals.ts';
import { defineStep, type WriteSender } from '../engine/step-kind.ts';
import { NULL, UNKNOWN } from '../shapes/shape.ts';
import { jsonUpTo, optionalValue, requiredValue, textUpTo } from './field-values.ts';

const aKey = textUpTo(LONGEST_SIGNAL_KEY);
const aSmallValue = jsonUpTo(LARGEST_SIGNAL);

export const awaitStep = defineStep({
  type: 'await',
  summary: "Waits for a signal, for days if need be. The output is the signal's `value`.",
  fields: {
    key: value().describe('What the signal must be sent to, such as `payout:${payout.id}`.'),
    timeout: timeLimit().describe('How long to wait.'),
    response: responseFields
      .optional()
      .describe('For a caller who is waiting when no signal is there yet. By default 202 `{runId}`.'),
  },
  shape({ response }, flow) {
    flow.answersEarly(response);
    return UNKNOWN;
  },
  compile(fields, compiler) {
    const keyOf = requiredValue(fields.key, aKey, ['key'], compiler);
    const template = fields.response && compileReply(fields.response, compiler);
    return {
      awaits: true,
      signalKey: keyOf,
      needsSpelling: template?.needsSpelling,
      run: (step) => step.receive(keyOf(step), template && writeAnswer(template.evaluate(step, 202))),
    };
  },
});

export const signalStep = defineStep({
  type: 'signal',
  summary: 'Sends a signal to the `await` with its key, now or when there is one. The output is null.',
  fields: {
    key: value().describe("The `await` step's key."),
    value: value().optional().describe('What that step gives. By default null.'),
    signalId: value()
      .optional()
      .describe('A signal with the same key and id as an earlier one is dropped. By default a digest of the value.'),
  },
  shape: () => NULL,
  compile(fields, compiler) {
    const keyOf = requiredValue(fields.key, aKey, ['key'], compiler);
    const idOf = optionalValue(fields.signalId, aKey, ['signalId'], compiler);
    const contentOf = optionalValue(fields.value, aSmallValue, ['value'], compiler);
    return {
      writes: true,
      writesOnce: true,
      // The run that takes it may write a number from this one as XML.
      needsSpelling: true,
      async run(step) {
        const signal = { key: keyOf(step), id: idOf(step), value: contentOf(step)?.value ?? null };
        const send: WriteSender<void> = (_cancellation, _whileQueued, { whileIdle }) =>
          step.ports.signals.send(signal, step.run.isJournalled ? whileIdle : undefined);
        await step.write(send, { ...asJson<void>(() => [stringifyJson(signal)]), repeat: 'always' });
        return null;
      },
    };
  },
});
