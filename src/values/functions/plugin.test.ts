import { expect, test } from 'vitest';
import { compile, scopeOf } from '../../../test/values/support.ts';
import { createValueCompiler } from '../compiler.ts';

test('a plugin function gets an ExactNumber only where a double would round', () => {
  const call = (amount, { list }) => [amount + 1, list[0] + 1, list[1].text];
  const compiler = createValueCompiler([{ name: 'look', summary: '', parameters: ['amount', 'more'], call }]);
  const scope = scopeOf('{"amount": 10.50, "more": {"list": [1.0, 9007199254740993]}}');
  expect(compile('${look(amount, more)}', 'value', compiler).evaluate(scope)).toEqual([11.5, 2, '9007199254740993']);
});
