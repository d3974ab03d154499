import { isJsonObject, type Json, type JsonObject, scalarText } from '../../../src/data/json.ts';
import { stringifyJson } from '../../../src/data/json-text.ts';
import { type Finding, formatPath, type Path } from '../../../src/document/finding.ts';
import { textAt, valueAt } from './paths.ts';
import { holdsSteps, type Language, type Layout, type Schema } from './schema.ts';

export interface Step {
  path: Path;
  /** The path as findings give it. */
  key: string;
  id: string;
  type: string;
  /** The name under which later steps read its output. */
  outputName: string;
  value: Json;
  lanes: Lane[];
}

/** A place where steps stand: the top level, a group's children, one branch, one `catch` entry. */
export interface Lane {
  path: Path;
  layout: Layout;
  /** It holds one step instead of a list. */
  isSingle: boolean;
  /** Any step may have it, so it hangs beside the step instead of inside it. */
  isAside: boolean;
  label: string;
  steps: Step[];
}

export interface Outline {
  top: Lane;
  /** In the order written, each before those inside it. */
  steps: Step[];
}

export function outlineOf(definition: JsonObject, language: Language): Outline {
  const steps: Step[] = [];

  const readStep = (value: Json, path: Path): Step => {
    const id = textAt(value, 'id') ?? '';
    const outputName = textAt(value, 'output', 'saveas') ?? id;
    const step: Step = {
      path,
      key: formatPath(path),
      id,
      type: textAt(value, 'type') ?? '',
      outputName,
      value,
      lanes: [],
    };
    steps.push(step);
    step.lanes = lanesIn(step, language.step(value), value, []);
    return step;
  };

  const readLane = (schema: Schema, value: Json | undefined, path: Path): Omit<Lane, 'isAside' | 'label'> => {
    const isSingle = schema['x-field'] === 'step';
    const items = Array.isArray(value) ? value : [];
    const inside = isSingle ? [readStep(value ?? null, path)] : items.map((item, at) => readStep(item, [...path, at]));
    return { path, layout: schema['x-layout'] ?? 'sequence', isSingle, steps: inside };
  };

  const lanesIn = (step: Step, schema: Schema, value: Json | undefined, below: Path): Lane[] => {
    if (holdsSteps(schema)) {
      const isAside = String(below[0]) in language.commonFields;
      return [{ ...readLane(schema, value, [...step.path, ...below]), isAside, label: labelOf(step, below) }];
    }
    if (schema['x-field']) return [];
    const keys = Array.isArray(value) ? [...value.keys()] : Object.keys(isJsonObject(value) ? value : {});
    const absent = isJsonObject(value) ? (schema.required ?? []).filter((key) => !(key in value)) : [];
    return [...keys, ...absent].flatMap((key) => {
      const inner = valueAt(value, [key]);
      return lanesIn(step, language.child(schema, key, inner), inner, [...below, key]);
    });
  };

  const top = { ...readLane({}, definition.steps, ['steps']), isAside: false, label: '' };
  return { top, steps };
}

/** A lane inside an entry is known by the entry's condition, and any other by its field. */
function labelOf(step: Step, below: Path): string {
  const field = String(below[0]);
  if (below.length === 1) return field === 'children' ? '' : field;
  const condition = valueAt(step.value, [...below.slice(0, -1), 'when']);
  if (condition === undefined) return field;
  return `${field === 'cases' ? 'if' : field} ${brief(condition)}`;
}

/** A value in one line, without the braces around a lone expression. */
export function brief(value: Json): string {
  return (scalarText(value) ?? stringifyJson(value)).replace(/^\$\{([^}]*)\}$/, '$1').replace(/\s+/g, ' ');
}

/** The innermost step that a finding lies in. */
export function stepWithFinding(outline: Outline, finding: Finding): Step | undefined {
  return outline.steps.findLast(({ key }) => liesIn(finding, key));
}

/** `place` is a path as findings give it. */
export function liesIn({ path }: Finding, place: string): boolean {
  return path.startsWith(place) && /^(?:$|[.[])/.test(path.slice(place.length));
}

/** The names that the values in `value` start with. It errs towards more names, since it parses no expression. */
export function namesRead(value: Json): Set<string> {
  const expressions = stringifyJson(value).match(/\$\{[^}]*\}|"\$\.[^"]*/g) ?? [];
  return new Set(expressions.flatMap((text) => text.match(/(?<=\$\.|steps\.|[^\w.'"-])[A-Za-z_][\w-]*/g) ?? []));
}

export function unusedName(stem: string, taken: ReadonlySet<string>): string {
  const bare = stem.replace(/\d+$/, '');
  let number = 1;
  while (taken.has(bare + number)) number++;
  return bare + number;
}
