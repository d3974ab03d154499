import { describe, expect, test } from 'vitest';
import { found, review, shop } from './shop.ts';

const call = (workflow, more) => ({ id: 'child', type: 'call', workflow, ...more });
const internal = (...steps) => ({ access: 'internal', steps });

describe('a connection that is per tenant, in another workflow', () => {
  const read = shop('customer', '/customers/c1');
  const others = {
    inner: internal(read),
    middle: internal(call('inner')),
    careful: internal({ ...read, when: '${tenant.id ?? false}' }),
  };
  const findings = (definition) => found(definition, { others, connection: { perTenant: true, baseUrl: undefined } });

  test.each([
    [{ steps: [call('inner')] }],
    [{ steps: [call('middle')] }],
    [{ steps: [call('middle', { type: 'start' })] }],
    [{ ...internal(call('inner')), schedule: { every: '1h' } }],
  ])('is a finding where no tenant can come: %j', (definition) => {
    expect(findings(definition)).toEqual([expect.stringContaining('the connection "shop", which is per tenant')]);
  });

  test.each([
    [{ tenant: '${context.customer}', steps: [call('middle')] }],
    [{ steps: [call('middle', { type: 'start', tenant: 'acme' })] }],
    [{ steps: [call('careful')] }],
    [internal(call('inner'))],
  ])('is none otherwise: %j', (definition) => expect(findings(definition)).toEqual([]));
});

describe('warnings of an await', () => {
  const wait = { id: 'wait', type: 'await', key: 'k', timeout: '2d' };
  const others = { waits: internal(wait), brief: { ...internal(wait), timeout: '1m' } };
  const warnings = (definition) => review(definition, { others }).warnings.map(({ message }) => message);

  test.each([
    [{ timeout: '1h', steps: [wait] }, /up to 2d, but the timeout of the workflow ends it after 1h/],
    [{ timeout: '1h', steps: [call('waits')] }, /An await in "waits"/],
    [[call('waits', { timeout: '1h' })], /the step "child"/],
    [[{ id: 'all', type: 'sequence', timeout: '1h', children: [wait] }], /the step "all"/],
  ])('%j', (definition, message) => expect(warnings(definition)).toEqual([expect.stringMatching(message)]));

  test.each([
    [{ timeout: '3d', steps: [wait] }],
    [{ timeout: '1h', steps: [call('brief')] }],
    [{ timeout: '1h', steps: [call('waits', { type: 'start' })] }],
    [[shop('customer', '/customers/c1', { timeout: '1s', catch: [{ children: [wait] }] })]],
  ])('none for %j', (definition) => expect(warnings(definition)).toEqual([]));
});
