import { expect, it } from 'vitest';
import { isOfCalledWorkflow, referenceRoots } from './traced-steps.ts';

it("tells a called workflow's steps from the draft's own of the same id", () => {
  const outline = { steps: [{ id: 'inner', lanes: [{ steps: [{ id: 'fallback' }] }] }] };
  const steps = [
    { id: 'inner', type: 'call' },
    { id: 'group', type: 'parallel', parent: 0 },
    { id: 'order', type: 'http', parent: 1 },
    { id: 'fallback', type: 'http', parent: 0 },
    { id: 'order', type: 'http' },
  ];
  expect(steps.map((step) => isOfCalledWorkflow({ steps }, step, outline))).toEqual([false, true, true, false, false]);
});

it('gives a reference only to a response that something reads', () => {
  const traced = { inspection: { exchanges: [503, 200, 200].map((status) => ({ response: { status } })) } };
  const bodies = (value) => [0, 1, 2].map((call) => referenceRoots(traced, { outputName: 'job', value }, call).body);
  expect(bodies({ retry: {} })).toEqual([undefined, undefined, ['job']]);
  expect(bodies({ poll: {} })).toEqual([undefined, ['response', 'body'], ['job']]);
  expect(referenceRoots(traced, undefined, 2)).toEqual({});
});
