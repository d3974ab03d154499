import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Roster } from './roster.ts';

test('holds exactly those that have come and not gone, in whatever order they go', () => {
  const comesOrGoes = (members) => {
    const roster = new Roster();
    const present = new Map();
    for (const member of members) {
      present.get(member)?.();
      if (!present.delete(member)) present.set(member, roster.add(member));
      expect([roster.size, roster.members().sort()]).toEqual([present.size, [...present.keys()].sort()]);
    }
  };
  fc.assert(fc.property(fc.array(fc.nat(6), { size: 'medium' }), comesOrGoes), { seed: 2 });
});
