import { describe, expect, test } from 'vitest';
import { found, review, transform } from './shop.ts';

const http = (id, method, more) => ({ id, type: 'http', target: { url: 'http://127.0.0.1:1/', method }, ...more });
const pay = http('pay', 'POST', { compensate: http('refund', 'POST') });
const wait = (key) => ({ id: 'wait', type: 'await', key, timeout: '2d' });
const byOrder = wait('order:${context.order}');
const each = (items, ...children) => ({ id: 'each', type: 'foreach', items, children });
const call = (workflow, type = 'call') => ({ id: 'pay', type, workflow });
const waitIn = (workflow, order) => ({ id: 'wait', type: 'call', workflow, input: { order } });
const others = {
  waits: { access: 'internal', steps: [byOrder] },
  waitsFurtherIn: { access: 'internal', steps: [waitIn('waits', '${context.order}')] },
  pays: { access: 'internal', steps: [pay] },
  passesOn: { access: 'internal', steps: [call('pays')] },
};
const choice = (one, other) => ({
  id: 'choice',
  type: 'switch',
  cases: [{ when: '${context.card}', children: one }],
  default: other,
});

describe('the key of an await that follows a write which can be undone', () => {
  test.each([
    ['the request', [pay, byOrder]],
    ["the run's id", [pay, wait('${run.id}')]],
    ['the request, through a transform', [transform('order', '${context.order}'), pay, wait('${order}')]],
    ['what was looked up before the write', [http('order', 'GET'), pay, wait('${order.id}')]],
    ['the request, after a branch that pays', [choice([pay], undefined), byOrder]],
    ['the request, after a workflow that pays', [call('passesOn'), byOrder]],
  ])('gets a warning if it is made of %s', (_, steps) => {
    expect(review(steps, { others })).toMatchObject({
      findings: [],
      warnings: [{ message: expect.stringContaining('stays the same if "pay" is undone') }],
    });
  });

  test.each([
    ["the request's items", [each('${context.orders}', pay, wait('${item.id}:${index}'))]],
    ['the request, in a called workflow', [pay, waitIn('waits', '${context.order}')]],
    ['the request, two calls further in', [pay, waitIn('waitsFurtherIn', '${context.order}')]],
    ['the request, through a step after the write', [pay, transform('order', '${context.order}'), wait('${order}')]],
  ])('is refused if it is made of %s, which a failed run cannot work out', (_, steps) => {
    expect(found(steps, { others })).toEqual([expect.stringContaining('stays the same if "pay" is undone')]);
  });

  test.each([
    ["the write's output", [pay, transform('id', '${pay.id}'), wait('${id}')]],
    ["the write's output, in a called workflow", [pay, waitIn('waitsFurtherIn', '${pay.id}')]],
    ['a uuid', [transform('reference', '${uuid()}'), pay, wait('${reference}')]],
    ["another write's output", [pay, http('payout', 'POST'), wait('${payout.id}')]],
    ['what was looked up after the write', [pay, http('charge', 'GET'), wait('${charge.id}')]],
    ["the write's items", [pay, each('${pay.parts}', wait('${item.id}'))]],
    ['the request, before the write', [byOrder, pay]],
    ['the request, in another branch', [choice([pay], [byOrder])]],
    ['the request, where the write has failed', [{ ...pay, catch: [{ children: [byOrder] }] }]],
    ['the request, after a run that pays by itself', [call('pays', 'start'), byOrder]],
  ])('is taken if it is made of %s', (_, steps) => {
    expect(review(steps, { others })).toMatchObject({ findings: [], warnings: [] });
  });
});
