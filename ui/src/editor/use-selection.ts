import { useState } from 'react';
import type { Path } from '../../../src/document/finding.ts';
import type { Outline } from '../definition/outline.ts';
import { SETTINGS } from './editing.ts';
import { selectedStep } from './step-actions.ts';

/** What the form shows. It stays with its step when a saved version is taken in, in which another may stand in that place. */
export function useSelection(outline: Outline, version: number): [selected: Path, select: (path: Path) => void] {
  const [selected, select] = useState(SETTINGS);
  const [seen, setSeen] = useState({ outline, version });
  if (seen.outline === outline && seen.version === version) return [selected, select];
  setSeen({ outline, version });
  const id = selectedStep({ outline: seen.outline, selected })?.id;
  if (seen.version !== version && id !== undefined && selectedStep({ outline, selected })?.id !== id) {
    select(outline.steps.find((step) => step.id === id)?.path ?? SETTINGS);
  }
  return [selected, select];
}
