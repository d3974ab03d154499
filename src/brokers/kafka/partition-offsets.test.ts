import fc from 'fast-check';
import { expect, test } from 'vitest';
import { PartitionOffsets } from './partition-offsets.ts';

test('resumes at the oldest unfinished offset, in whatever order messages finish', () => {
  const finishingOrder = fc.uniqueArray(fc.bigInt({ min: 2n ** 60n, max: 2n ** 60n + 99n }), { minLength: 1 });
  const property = fc.property(finishingOrder, (offsets) => {
    const rising = offsets.toSorted((a, b) => Number(a - b));
    const end = rising.at(-1) + 2n;
    const partition = new PartitionOffsets();
    partition.open(rising, end);
    for (const [index, offset] of offsets.entries()) {
      partition.finish(offset);
      expect(partition.resumeAt).toBe(rising.find((other) => offsets.indexOf(other) > index) ?? end);
    }
  });
  fc.assert(property, { seed: 1 });
});
