import fc from 'fast-check';
import { expect, it } from 'vitest';
import { applyEdit, read } from './edit.ts';
import { merge } from './merge.ts';

const BASE = `steps:
  # About a
  - id: a
    type: wait
    duration: 1s
  - id: b
    type: wait
    duration: 1s
  - id: group
    type: parallel
    children:
      - id: c
        type: wait
        duration: 1s
`;

const set = (path, value) => ({ op: 'set', path: ['steps', ...path], value });
const move = (path, to) => ({ op: 'move', path: ['steps', ...path], to: ['steps', ...to] });
const remove = (...path) => ({ op: 'remove', path: ['steps', ...path] });
const add = (at, id, duration = '1s') => ({ op: 'insert', path: ['steps', at], value: { id, type: 'wait', duration } });
const edited = (...edits) => edits.reduce(applyEdit, BASE);
const bothWays = (one, other) => [merge(BASE, one, other), merge(BASE, other, one)];

it.each([
  ['along its list', move([0], [1]), [1]],
  ['into a group', move([0], [1, 'children', 1]), [1, 'children', 1]],
])('a change follows a step that was moved %s', (_, moving, place) => {
  const text = edited(moving, set([...place, 'timeout'], '9s'));
  expect(bothWays(edited(set([0, 'timeout'], '9s')), edited(moving))).toEqual([{ text }, { text }]);
});

it('a comment follows its step too', () => {
  const commented = (text) => text.replace('id: a\n', 'id: a # the first\n');
  const text = commented(edited(move([0], [1])));
  expect(bothWays(commented(BASE), edited(move([0], [1])))).toEqual([{ text }, { text }]);
});

it('keeps two fields, or two steps, that were added at one place', () => {
  for (const { text } of bothWays(edited(set([0, 'timeout'], '9s')), edited(set([0, 'when'], '${x}')))) {
    expect(read(text).steps[0]).toMatchObject({ timeout: '9s', when: '${x}' });
  }
  for (const { text } of bothWays(edited(add(1, 'x')), edited(add(1, 'y')))) {
    expect(
      read(text)
        .steps.map(({ id }) => id)
        .join(),
    ).toMatch(/^a,(x,y|y,x),b,group$/);
  }
});

it.each([
  [set([0, 'timeout'], '9s'), remove(0), 'changed the step a, and the other removed'],
  [set([2, 'children', 0, 'timeout'], '9s'), remove(2), 'changed the step c'],
  [set([0, 'duration'], '2s'), set([0, 'duration'], '3s'), 'both changed a.duration'],
  [add(0, 'x', '2s'), add(3, 'x', '3s'), 'both added a step named x'],
  [move([0], [1]), move([2], [0]), 'both changed steps'],
  [move([0], [1, 'children', 0]), remove(0), 'moved or removed the step a'],
])('%j and %j conflict', (one, other, sentence) => {
  for (const result of bothWays(edited(one), edited(other))) {
    expect(result).toEqual({ conflicts: [expect.stringContaining(sentence)] });
  }
});

it('whatever both sides do, no field lands on another step and none is lost', () => {
  const stepsIn = (list) => list.flatMap((step) => [step, ...stepsIn(step.children ?? [])]);
  const moves = fc.array(fc.tuple(fc.constantFrom('set', 'move', 'nest', 'remove', 'add'), fc.nat(), fc.nat()), {
    maxLength: 3,
  });
  const play = (side, plan) =>
    plan.reduce((text, [op, a, b], turn) => {
      const { steps } = read(text);
      const from = a % steps.length;
      const group = steps.toSpliced(from, 1).findIndex(({ id }) => id === 'group');
      const edit = {
        set: set([from, side], steps[from].id),
        move: move([from], [b % steps.length]),
        nest: group >= 0 && move([from], [group, 'children', 0]),
        remove: steps.length > 1 && remove(from),
        add: add(from, side + turn),
      }[op];
      return edit ? applyEdit(text, edit) : text;
    }, BASE);
  let mergedCount = 0;
  const property = fc.property(moves, moves, (one, other) => {
    const sides = { ours: play('ours', one), theirs: play('theirs', other) };
    const { text } = merge(BASE, sides.ours, sides.theirs);
    if (text === undefined) return;
    mergedCount++;
    for (const [side, own] of Object.entries(sides)) {
      const marked = (source) =>
        stepsIn(read(source).steps)
          .filter((step) => side in step || step.id.startsWith(side))
          .map((step) => `${step.id} ${step[side]}`)
          .sort();
      expect(marked(text)).toEqual(marked(own));
    }
  });
  fc.assert(property, { seed: 7, numRuns: 150 });
  expect(mergedCount).toBeGreaterThan(100);
});
