import { isJsonObject, type Json, type JsonObject } from '../../../src/data/json.ts';
import type { Path } from '../../../src/document/finding.ts';
import { parseReference } from '../../../src/values/reference.ts';
import { isJsonPath, replaceQuotedText, splitTemplate } from '../../../src/values/template.ts';
import { applyEdit, type Edit, read } from './edit.ts';
import { outlineOf, type Step } from './outline.ts';
import type { Language, Schema } from './schema.ts';

interface Renaming {
  from: string;
  to: string;
}

/** A step has two names: its id, as in `steps.ID`, and the name of its output. Either may stay as it is. */
interface Renamings {
  id: Renaming;
  output: Renaming;
}

const NAME = /^[A-Za-z_][\w-]*$/;
const RESERVED = 'true false null context request run caller secrets vars tenant steps response error'.split(' ');

/** Applies an edit. If it gives a step or its output another name, whatever reads the step follows. */
export function applyWithRenaming(text: string, edit: Edit, language: Language): string {
  const edited = applyEdit(text, edit);
  if (!['id', 'output', 'saveas'].includes(String(edit.path.at(-1))) || edit.op === 'move') return edited;
  const [before, after] = [read(text), read(edited)] as [JsonObject, JsonObject];
  const [old, fresh] = [before, after].map((definition) => outlineOf(definition, language).steps) as [Step[], Step[]];
  const index = old.findIndex((step, at) => step.id !== fresh[at]?.id || step.outputName !== fresh[at]?.outputName);
  const [was, now] = [old[index], fresh[index]];
  if (!was || !now || old.length !== fresh.length) return edited;

  // With a name that something else has too, nobody can tell which of them a reference means. The findings say so.
  const taken = [...RESERVED, ...old.flatMap((step) => (step === was ? [] : [step.id, step.outputName]))];
  const renaming = (from: string, to: string): Renaming =>
    [from, to].every((name) => NAME.test(name) && !taken.includes(name)) ? { from, to } : { from: '', to: '' };
  const names = { id: renaming(was.id, now.id), output: renaming(was.outputName, now.outputName) };
  return changesIn(after, language.root, [], names, language).reduce(applyEdit, edited);
}

function changesIn(value: Json, schema: Schema, path: Path, names: Renamings, language: Language): Edit[] {
  const holdsValues = schema['x-field'] === 'value' || schema['x-field'] === 'condition';
  if (typeof value === 'string') {
    const listed = path.at(-2) === 'dependsOn' && [names.id, names.output].find(({ from }) => from === value);
    const renamed = holdsValues ? renamedIn(value, names) : listed ? listed.to : value;
    return renamed === value ? [] : [{ op: 'set', path, value: renamed }];
  }
  const children = Array.isArray(value) ? [...value.entries()] : Object.entries(isJsonObject(value) ? value : {});
  return children.flatMap(([key, child]) => {
    const inner = holdsValues ? schema : language.child(schema, key, child);
    return changesIn(
      child,
      inner['x-field'] === 'step' ? language.step(child) : inner,
      [...path, key],
      names,
      language,
    );
  });
}

function renamedIn(text: string, names: Renamings): string {
  if (isJsonPath(text)) return renamedInCode(text, names, '$');
  let renamed = '';
  let done = 0;
  for (const code of codesIn(text)) {
    const opening = /(?<!\$)\$\{\s*/g;
    opening.lastIndex = done;
    opening.test(text);
    renamed += text.slice(done, opening.lastIndex) + renamedInCode(code, names, '');
    done = opening.lastIndex + code.length;
  }
  return renamed + text.slice(done);
}

/** What stands in each `${…}`. Text that cannot be parsed reads nothing. */
function codesIn(text: string): string[] {
  try {
    const codes = splitTemplate(text).flatMap((piece) => (typeof piece === 'string' ? [] : piece.code));
    for (const code of codes) parseReference(code);
    return codes;
  } catch {
    return [];
  }
}

/** `root` is what a path starts with before its first name: `$` in JSONPath, and nothing in an expression. */
function renamedInCode(code: string, { id, output }: Renamings, root: '$' | ''): string {
  const quoted: [start: number, end: number][] = [];
  replaceQuotedText(code, (text, start) => String(quoted.push([start, start + text.length])));
  const isQuoted = (at: number): boolean => quoted.some(([start, end]) => at >= start && at < end);
  const key = String.raw`(?:\.\??|\[\??\s*["'])`;
  const start = root ? String.raw`\$${key}` : String.raw`(?<![\w.:@#-]|\.\?)`;
  // In an expression, `a-1` subtracts. In a reference, it is one name.
  const name = root || parseReference(code) ? String.raw`[\w-]+` : String.raw`\w+`;
  const paths = new RegExp(String.raw`(${start}(steps(?:["']\])?${key})?)(${name})(?![\w"']*\()`, 'g');
  return code.replace(paths, (whole, lead, underSteps, found, at) => {
    const { from, to } = underSteps ? id : output;
    const isHidden = !root && !underSteps && [from, to].some((local) => isBoundAt(code, local, at, isQuoted));
    return found === from && !isQuoted(at) && !isHidden ? lead + to : whole;
  });
}

/** Whether `name` is the variable of a loop or a `cel.bind` around this place in an expression. */
function isBoundAt(code: string, name: string, place: number, isQuoted: (at: number) => boolean): boolean {
  const open: { binds: boolean; isBind: boolean; argument: number }[] = [];
  for (const { 0: mark, index } of code.slice(0, place).matchAll(/[()[\]{},]/g)) {
    const innermost = open.at(-1);
    if (isQuoted(index)) continue;
    if (mark === ',' && innermost) innermost.argument++;
    else if (')]}'.includes(mark)) open.pop();
    else {
      const macro = mark === '(' && /\.(map|filter|all|exists|exists_one|bind)\s*$/.exec(code.slice(0, index))?.[1];
      const variable = /^\s*(\w+)\s*,/.exec(code.slice(index + 1))?.[1];
      open.push({ binds: Boolean(macro) && variable === name, isBind: macro === 'bind', argument: 0 });
    }
  }
  // The value that `cel.bind` names is worked out before the name exists.
  return open.some(({ binds, isBind, argument }) => binds && !(isBind && argument === 1));
}
