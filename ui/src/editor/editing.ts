import { createContext, useContext } from 'react';
import type { JsonObject } from '../../../src/data/json.ts';
import type { Path } from '../../../src/document/finding.ts';
import type { RunTrace } from '../../../src/engine/trace.ts';
import type { DraftReport } from '../../../src/service/service.ts';
import type { Outline } from '../definition/outline.ts';
import type { Language } from '../definition/schema.ts';
import type { Draft } from './draft.ts';

/** What the parts of the editor share. */
export interface Editing {
  draft: Draft;
  language: Language;
  /** Empty while the text cannot be parsed. */
  definition: JsonObject;
  outline: Outline;
  /** The keys of the object at `path`, in the order of the text. */
  keysAt(path: Path): string[];
  report: DraftReport;
  lastRun: RunTrace | undefined;
  isReadOnly: boolean;
  /** False while another tab of the workflow is open. The editor stays, to keep its test run. */
  isShown: boolean;
  /** A step's path, `SETTINGS` or `REPLY`. */
  selected: Path;
  select(path: Path): void;
  /** Asks for a step type, and puts a new step at `path`. */
  addStep(path: Path): void;
}

export const SETTINGS: Path = [];
export const REPLY: Path = ['response'];

export const EditingContext = createContext<Editing | undefined>(undefined);

export function useEditing(): Editing {
  return useContext(EditingContext) as Editing;
}
