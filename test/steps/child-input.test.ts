import { expect, test } from 'vitest';
import { startBridge } from '../support/server.ts';
import { foreach, parallel, transform } from '../support/steps.ts';

const call = (input, more) => ({ id: 'c', type: 'call', workflow: 'child', input, ...more });
const CHILDREN = {
  'reads it': { steps: [transform('a', '${context.taxId}')] },
  'reads it in a branch': { steps: [transform('a', '${request.body.taxId}', { when: '${run.version == 1}' })] },
  'declares it': {
    inputSchema: { properties: { taxId: { type: 'string' } }, required: ['taxId'] },
    steps: [transform('a', 1)],
  },
};
/** An object that only a run can know, as an upstream's reply is. */
const found = { id: 'found', type: 'cache', action: 'put', key: 'k', value: {}, outputSchema: {} };
const [CALLERS, PARENTS] = [
  [400, 'missing_input'],
  [500, 'bad_child_input'],
];

test.each(Object.keys(CHILDREN))(
  'a missing input is blamed on whoever left it out, where the child %s',
  async (kind) => {
    const bridge = await startBridge();
    // The parents are saved first, so that their mistakes can show only in a run.
    const parents = [
      [[call({})], PARENTS],
      [[call({ taxID: '${context.name}' })], PARENTS],
      [[found, call({ name: '${context.name}', taxId: '${found.taxId?}' })], PARENTS],
      [[found, call('${found}', { optional: true })], PARENTS],
      [[parallel('both', [{ id: 'pause', type: 'wait', duration: '1h' }, call({})])], PARENTS],
      [[call('${context}')], CALLERS],
      [[call({ taxId: '${context.number?}' })], CALLERS],
      [[foreach('each', '${context.people}', [call('${item}')])], CALLERS],
      [[transform('first', '${context.people[0]}'), call('${first}')], CALLERS],
      [[call({ name: '${context.name}' }, { workflow: 'w5' })], PARENTS],
      [[call({ taxId: '${context.number?}' }, { workflow: 'w5' })], CALLERS],
    ];
    for (const [index, [steps]] of parents.entries()) await bridge.put(`w${index}`, steps);
    await bridge.put('child', CHILDREN[kind]);
    const replies = await Promise.all(
      parents.map((_, index) => bridge.execute(`w${index}`, { name: 'Ada', people: [{}] })),
    );
    expect(replies.map(({ status, json }) => [status, json.code])).toEqual(parents.map(([, outcome]) => outcome));
    expect(replies[0].json.detail).toMatch(/^The step "c" gives the workflow "child" .*taxId/);
  },
);

test('so is a wrong one, and one that a started workflow needs for its key', async () => {
  const bridge = await startBridge();
  await bridge.put('own', [found, call({ taxId: '${found}' })]);
  await bridge.put('passed', [call({ taxId: '${context.number}' })]);
  await bridge.put('starts', [call({}, { type: 'start', workflow: 'keyed' })]);
  await bridge.put('child', CHILDREN['declares it']);
  await bridge.put('keyed', { idempotencyKey: '${context.id}', steps: [transform('a', 1)] });
  const codeOf = async (name) => (await bridge.execute(name, { number: 7 })).json.code;
  expect(await Promise.all(['own', 'passed', 'starts'].map(codeOf))).toEqual([
    'bad_child_input',
    'invalid_input',
    'bad_child_input',
  ]);
});
