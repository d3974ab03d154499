import { z } from 'zod';
import type { Json } from '../data/json.ts';
import { stringifyJson } from '../data/json-text.ts';
import { value } from '../engine/fields.ts';
import { asJson } from '../engine/journal/recordable.ts';
import { LARGEST_STATE_VALUE, LONGEST_STATE_NAME, type StateChange, type StatePlace } from '../engine/ports/state.ts';
import { defineStep, type StepContext, type WriteSender } from '../engine/step-kind.ts';
import { orNull, UNKNOWN } from '../shapes/shape.ts';
import { aDuration, checkVariant, jsonUpTo, optionalValue, requiredValue, textUpTo } from './field-values.ts';

const ACTIONS = {
  get: { needs: [], takes: ['default'] },
  put: { needs: ['value'], takes: ['ttl'] },
  delete: { needs: [], takes: [] },
} as const;

export const stateStep = defineStep({
  type: 'state',
  summary: 'Keeps values in the store, for later runs on any instance. The output is the value; for `delete`, null.',
  fields: {
    action: z.enum(['get', 'put', 'delete']).describe('What to do.'),
    namespace: value()
      .optional()
      .describe("Workflows that name the same one share it. By default the workflow's name."),
    key: value().describe('The name of the entry.'),
    value: value().optional().describe('For `put`: at most 1MiB as JSON.'),
    default: value({ conditional: true })
      .optional()
      .describe('For `get`: the output if there is no entry. By default null.'),
    ttl: value().optional().describe('For `put`: how long the entry lasts. By default until it is deleted.'),
  },
  shape: ({ action, value: content }, flow) => (action === 'get' ? UNKNOWN : orNull(flow.of(content))),
  compile({ action, namespace, key, ...rest }, compiler) {
    const given = { value: rest.value, default: rest.default, ttl: rest.ttl };
    checkVariant(given, { name: `A state ${action}`, ...ACTIONS[action] }, [], compiler);
    const namespaceOf =
      namespace && requiredValue(namespace, textUpTo(LONGEST_STATE_NAME.namespace), ['namespace'], compiler);
    const keyOf = requiredValue(key, textUpTo(LONGEST_STATE_NAME.key), ['key'], compiler);
    const contentOf = given.value && requiredValue(given.value, jsonUpTo(LARGEST_STATE_VALUE), ['value'], compiler);
    const ttlOf = optionalValue(given.ttl, aDuration, ['ttl'], compiler);
    return {
      usesState: true,
      // `writesOnce` is left out so that the run keeps a journal. A change can then be repeated safely after a crash.
      writes: action !== 'get',
      // A later run may write a number from this one as XML.
      needsSpelling: action === 'put',
      async run(step) {
        const place = { namespace: namespaceOf?.(step) ?? step.run.workflow.name, key: keyOf(step) };
        if (action !== 'get') return write({ ...place, value: contentOf?.(step).value, ttl: ttlOf(step) }, step);
        const stored = await step.observe(
          () => read(place, step),
          asJson<Json | undefined>(() => [stringifyJson(place)]),
        );
        return stored === undefined ? (given.default?.evaluate(step) ?? null) : stored;
      },
    };
  },
});

async function read(place: StatePlace, { ports, run, cancellation }: StepContext): Promise<Json | undefined> {
  try {
    return await ports.state.get(place);
  } catch (error) {
    if (!run.isJournalled) throw error;
    // The store is away. A run that is not stored yet fails here; a stored one waits, and so is not rolled back.
    await run.stored();
    return ports.state.get(place, cancellation);
  }
}

async function write(change: StateChange, step: StepContext): Promise<Json> {
  const { ports, run } = step;
  const once = run.isJournalled ? { runId: run.id, occurrence: step.occurrence } : undefined;
  const send: WriteSender<void> = (_cancellation, _whileQueued, { whileIdle }) =>
    ports.state.change({ ...change, once }, once && whileIdle);
  await step.write(send, { ...asJson<void>(() => [stringifyJson(change)]), repeat: 'always' });
  return change.value ?? null;
}
