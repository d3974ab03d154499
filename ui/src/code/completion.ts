import {
  autocompletion,
  type Completion,
  type CompletionContext,
  type CompletionSource,
} from '@codemirror/autocomplete';
import type { Extension } from '@codemirror/state';
import { tooltips } from '@codemirror/view';
import { isJsonObject, type Json, type JsonObject, scalarText } from '../../../src/data/json.ts';
import type { Path } from '../../../src/document/finding.ts';
import { type Place, placeOf } from '../definition/cursor.ts';
import { outlineOf } from '../definition/outline.ts';
import { valueAt } from '../definition/paths.ts';
import { keysAfter, scopeAt } from '../definition/references.ts';
import { type Language, optionsOf } from '../definition/schema.ts';
import type { Editing } from '../editor/editing.ts';
import { missingKeysAt, namesUpstream, shapesOf, valuesAt } from './suggestions.ts';

const NAME = /^[\w./-]*$/;
const WORD = /^[\w:@#-]*$/;
/** Inside `${` or after `$.`: the path as far as its last dot, and the word being typed. */
const REFERENCE = /(?:\$\{(?:[^}]*[^\w.\]:@#}'"-])?|\$\.)((?:[\w:@#-]+(?:\[\d+\])*\.)*)([\w:@#-]*)$/;

function completing(source: CompletionSource): Extension {
  return [autocompletion({ override: [source], icons: false }), tooltips({ parent: document.body })];
}

function referenceBefore({ state, pos }: CompletionContext): { typed: string; from: number } | undefined {
  const [, typed, word = ''] =
    REFERENCE.exec(state.sliceDoc(Math.max(state.doc.lineAt(pos).from, pos - 300), pos)) ?? [];
  return typed === undefined ? undefined : { typed, from: pos - word.length };
}

async function referenceOptions(
  editing: Editing,
  definition: JsonObject,
  path: Path,
  typed: string,
): Promise<Completion[]> {
  const { draft, language, report, lastRun } = editing;
  const scope = scopeAt(
    outlineOf(definition, language),
    path,
    report.inputs,
    lastRun,
    await shapesOf(draft.name, definition),
  );
  return keysAfter(scope, typed).map(([label, value]) => ({ label, detail: scalarText(value)?.slice(0, 40) }));
}

/** Completes references, or the names of connections and operations, in a form field that holds the value at `path()`. */
export function fieldCompletion(editing: () => Editing, path: () => Path): Extension {
  return completing(async (context) => {
    const { draft, definition } = editing();
    if (namesUpstream(definition, path()))
      return { from: 0, options: await valuesAt(draft.name, definition, path()), validFor: NAME };
    const reference = referenceBefore(context);
    if (!reference) return null;
    const options = await referenceOptions(editing(), definition, path(), reference.typed);
    return { from: reference.from, options, validFor: WORD };
  });
}

/** Completes keys, choices and references in the text of a definition. */
export function definitionCompletion(editing: () => Editing): Extension {
  return completing(async (context) => {
    const { draft, language } = editing();
    const reference = referenceBefore(context);
    const from = reference?.from ?? context.matchBefore(/\w[\w./-]*/)?.from ?? context.pos;
    if (!reference && from === context.pos && !context.explicit) return null;
    const text = context.state.doc.toString();
    const place = placeOf(text, from, context.pos);
    if (!place || !isJsonObject(place.definition)) return null;
    const { definition, path, isKey } = place;
    if (reference)
      return { from, options: await referenceOptions(editing(), definition, path, reference.typed), validFor: WORD };
    const isBare = text[from - 1] === '"' || text[context.pos] === ':';
    const suggested = await (isKey ? missingKeysAt : valuesAt)(draft.name, definition, path);
    const applied = suggested.map((each) => (isKey && !isBare ? { ...each, apply: `${each.label}: ` } : each));
    return { from, options: [...schemaOptions(language, place, isBare), ...applied], validFor: NAME };
  });
}

/** `isBare` is for a key whose quotes or colon are there already. */
export function schemaOptions(language: Language, { definition, path, isKey }: Place, isBare: boolean): Completion[] {
  const schema = language.at(definition, path);
  if (!isKey) {
    const choices: Json[] = schema.type === 'boolean' ? [true, false] : optionsOf(schema);
    const describe = (label: string): string | undefined =>
      path.at(-1) === 'type' ? language.stepTypes.get(label)?.description : undefined;
    return choices.map(String).map((label) => ({ label, info: describe(label) }));
  }
  return Object.entries(schema.properties ?? {})
    .filter(([key]) => valueAt(definition, [...path, key]) === undefined)
    .map(([label, { description }]) => ({
      label,
      info: description,
      apply: isBare ? label : `${label}: `,
      boost: schema.required?.includes(label) ? 1 : 0,
    }));
}
