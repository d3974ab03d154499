import type { Path } from '../document/finding.ts';
import { firstPresent, pathCode } from './code.ts';
import type { Conversion } from './conversion.ts';
import { Unconvertible } from './fields.ts';
import { runAtOnce } from './places.ts';

/** A value's place, in our names. */
export interface Location {
  root: string;
  keys: Path;
}

/** Where a task's output is at this point; null if it cannot have run. In a loop, it is that of its latest run. */
export function locateOutput(ref: string, conversion: Conversion): Location | null {
  const { loop: current, places, currentRef } = conversion;
  if (current?.ref === ref) return { root: current.output[0], keys: current.output.slice(1) };
  const place = places.get(ref);
  if (!current || place?.loop !== current.ref) {
    const task = conversion.findEarlier(ref);
    const ended = task && conversion.loops.get(place?.loop ?? '');
    ended?.carried.add(ref);
    return ended ? { root: ended.id, keys: ['last', ref] } : task ? { root: task.id, keys: [] } : null;
  }
  if (runAtOnce(place, places.get(currentRef ?? '')))
    throw new Unconvertible(
      `It reads the output of "${ref}" from within a fork, which is not sure to have ended by then.`,
    );
  const id = conversion.mayHaveRun(ref) ? conversion.tasks.get(ref)?.id : undefined;
  if (id && !place.isInCase) return { root: id, keys: [] };
  current.carried.add(ref);
  if (!id) return { root: 'carry', keys: ['last', ref] };
  return { root: conversion.prepare(id, `\${${latestOutput(ref, id)}}`), keys: [] };
}

/** Code for a task's output in this pass, or else in the last one that ran it. */
export function latestOutput(ref: string, id: string): string {
  return firstPresent([id, pathCode('carry', ['last', ref])]);
}

/** The keys within a task's output. Refuses the fields that Conductor adds and we do not, which would quietly be null. */
export function outputKeys(ref: string, keys: Path, shown: string, conversion: Conversion): Path {
  const type = conversion.places.get(ref)?.type ?? '';
  const [first, second, third, ...deeper] = keys;
  const loop = conversion.loops.get(ref);
  if (loop && !isLoopCounter(first)) loop.keepsPasses = true;
  if (loop && first !== undefined) {
    const inPass =
      second === undefined ? [] : [second, ...outputKeys(String(second), keys.slice(2), shown, conversion)];
    return isLoopCounter(first) ? keys : [String(first), ...inPass];
  }
  if (type === 'JOIN' && first !== undefined)
    return [first, ...outputKeys(String(first).replace(/__\d+$/, ''), keys.slice(1), shown, conversion)];
  const isLacking =
    (type === 'HTTP' && second === 'reasonPhrase') ||
    (type === 'SUB_WORKFLOW' && first === 'subWorkflowId') ||
    (first !== undefined && ['EVENT', 'FORK_JOIN', 'FORK_JOIN_DYNAMIC'].includes(type));
  if (isLacking) throw new Unconvertible(`${shown} has no counterpart in the output of an imported ${type} task.`);
  if (type === 'CACHE_TASK' && first !== undefined)
    conversion.note(`${shown} now reads a field of the cached value itself.`);
  const isHeader = type === 'HTTP' && second === 'headers' && typeof third === 'string';
  return isHeader ? ['response', second, third.toLowerCase(), ...deeper] : keys;
}

/** Whether it is one of the fields that a DO_WHILE's output has beside its record of each pass. */
export function isLoopCounter(key: string | number | undefined): boolean {
  return key === 'iteration' || key === 'loopIndex' || key === 'loopItem';
}
