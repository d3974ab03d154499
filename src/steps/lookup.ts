import { canonicalText, describeType, scalarText } from '../data/json.ts';
import { value } from '../engine/fields.ts';
import { defineStep } from '../engine/step-kind.ts';
import { Failure } from '../failure/failure.ts';
import { orNull, union } from '../shapes/shape.ts';

export const lookupStep = defineStep({
  type: 'lookup',
  summary: 'Maps a value to another through a table.',
  pure: true,
  fields: {
    value: value().describe('Matched as text; null matches the case `null`.'),
    cases: value({ conditional: true }).describe('An object: the output for each text.'),
    default: value({ conditional: true })
      .optional()
      .describe('The output if no case matches. Without it that is an error.'),
  },
  shape(fields, flow) {
    flow.expect(fields.value, ['string', 'number', 'boolean']);
    const cases = flow.of(fields.cases).objects.flatMap((table) => [...table.fields.values()]);
    return orNull(union(fields.default ? [...cases, flow.of(fields.default)] : cases));
  },
  compile(fields, compiler) {
    const cases = fields.cases.fields;
    if (!cases)
      compiler.report({ code: 'invalid_value', path: ['cases'], message: '"cases" must be an object, written out.' });
    return {
      run(step) {
        const key = fields.value.evaluate(step) ?? null;
        const text = key === null ? 'null' : scalarText(key);
        if (text === undefined) throw fields.value.refuse(`is ${describeType(key)}, which cannot be looked up`);
        const match = cases?.get(text) ?? cases?.get(canonicalText(key) ?? text) ?? fields.default;
        if (match) return match.evaluate(step) ?? null;
        const refusal = Failure.from(fields.value.refuse('matches none of the cases, and there is no default'));
        throw refusal.status === 400 ? refusal : new Failure('no_match', refusal.message);
      },
    };
  },
});
