import { count } from '../document/fields.ts';
import { isReservedName } from '../engine/compile/visibility.ts';
import { name, steps, value } from '../engine/fields.ts';
import { defineStep } from '../engine/step-kind.ts';
import { INTEGER, itemsOf, listOf } from '../shapes/shape.ts';
import { aList, optionalValue } from './field-values.ts';

export const foreachStep = defineStep({
  type: 'foreach',
  summary: "Runs its children once for each item. The output is the list of each pass's last output, in item order.",
  fields: {
    items: value().describe('A list.'),
    as: name().default('item').describe('The name of the current item. Its position is `index`.'),
    concurrency: count().max(1000).default(8).describe('How many passes run at once.'),
    children: steps('loop', { sees: (step) => [typeof step.as === 'string' ? step.as : 'item', 'index'] }).describe(
      'The steps of one pass.',
    ),
  },
  shape: ({ items, as, children }, flow) =>
    listOf(flow.run(children, { [as]: itemsOf(flow.expect(items, ['list'])), index: INTEGER })),
  compile({ items, as, concurrency, children }, compiler) {
    if (isReservedName(as) || as === 'index') {
      compiler.report({ code: 'name_in_scope', path: ['as'], message: `"${as}" is already a name in scope here.` });
    }
    const evaluateItems = optionalValue(items, aList, ['items'], compiler);
    return {
      run(step) {
        const list = evaluateItems(step) ?? [];
        step.trace.items = list.length;
        return step.runPasses(children, list.length, concurrency, (index) => ({ [as]: list[index] ?? null }));
      },
    };
  },
});
