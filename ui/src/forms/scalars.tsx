import type { Extension } from '@codemirror/state';
import { EditorView, keymap } from '@codemirror/view';
import { type ReactNode, useState } from 'react';
import { ExactNumber } from '../../../src/data/exact-number.ts';
import { isJsonObject, type Json, scalarText } from '../../../src/data/json.ts';
import { formatPath, type Path } from '../../../src/document/finding.ts';
import { CodeEditor } from '../code/code-editor.tsx';
import { fieldCompletion } from '../code/completion.ts';
import { expressionMarks } from '../code/modes.ts';
import { useLatest } from '../components/use-latest.ts';
import { useTyped } from '../components/use-typed.ts';
import type { Edit } from '../definition/edit.ts';
import { valueAt } from '../definition/paths.ts';
import { applyWithRenaming } from '../definition/rename.ts';
import { optionsOf } from '../definition/schema.ts';
import { useEditing } from '../editor/editing.ts';
import { type ControlProps, useLabel } from './field-parts.tsx';

const HINTS: Record<string, string> = { duration: 'such as 4s or 1m30s', condition: '${…}', value: 'Text, or ${…}' };

/** A number with every digit as typed, or else the text. */
function numberOrText(text: string): Json {
  return /^-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?$/.test(text) ? new ExactNumber(text) : text;
}

/** A line that was copied whole brings its line break, which nobody would see in the field. */
function withoutLineBreak(pasted: string): string {
  const lines = pasted.split(/\r?\n/).filter((line) => line !== '');
  return lines.length === 1 ? lines.join() : pasted;
}

function editFor({ path, removal }: ControlProps, value: Json): Edit {
  return value === '' && removal ? { op: 'remove', path: removal } : { op: 'set', path, value };
}

function useScalar(props: ControlProps): { written: string; label: string; hint?: string; type(value: Json): void } {
  const { draft, definition, language } = useEditing();
  const { path, schema } = props;
  return {
    written: scalarText(valueAt(definition, path)) ?? '',
    label: useLabel(path),
    hint: scalarText(schema.default) ?? HINTS[schema['x-field'] ?? ''],
    type: (value) => draft.type(formatPath(path), (text) => applyWithRenaming(text, editFor(props, value), language)),
  };
}

export function PlainInput(props: ControlProps): ReactNode {
  const { written, label, hint, type } = useScalar(props);
  const [text, setText] = useTyped(written);
  const isText = props.schema.type === 'string';
  const change = (typed: string): void => {
    setText(typed);
    type(isText ? typed : numberOrText(typed));
  };
  return (
    // A text area, because an input would drop the line breaks of a long description.
    <textarea
      className="mono one-line"
      rows={1}
      aria-label={label}
      aria-invalid={!isText && text !== '' && typeof numberOrText(text) === 'string'}
      placeholder={hint}
      // biome-ignore lint/a11y/noAutofocus: it follows a click that asked for this field.
      autoFocus={props.hasFocus}
      readOnly={useEditing().isReadOnly}
      spellCheck={false}
      value={text}
      onChange={({ target: { value }, nativeEvent }) =>
        change((nativeEvent as InputEvent).inputType === 'insertFromPaste' ? withoutLineBreak(value) : value)
      }
      onKeyDown={(event) => event.key === 'Enter' && !event.shiftKey && event.preventDefault()}
    />
  );
}

/** Text that may hold references, or a script. Outside a script, a line break takes Shift+Enter. */
export function ExpressionInput(props: ControlProps): ReactNode {
  const editing = useEditing();
  const [latestEditing, latestPath] = [useLatest(editing), useLatest(props.path)];
  const { written, label, hint, type } = useScalar(props);
  const isCode = props.schema['x-field'] === 'code';
  const forValues = (): Extension => [
    expressionMarks,
    fieldCompletion(latestEditing, latestPath),
    keymap.of([{ key: 'Enter', run: () => true }]),
    EditorView.clipboardInputFilter.of(withoutLineBreak),
    EditorView.lineWrapping,
  ];
  return (
    <CodeEditor
      className="inline"
      label={label}
      hint={hint}
      value={written}
      isReadOnly={editing.isReadOnly}
      hasFocus={props.hasFocus}
      mode={isCode ? 'code' : 'value'}
      extensions={isCode ? () => [] : forValues}
      onChange={type}
    />
  );
}

export function Choice(props: ControlProps): ReactNode {
  const { draft, isReadOnly } = useEditing();
  const { written, label, hint } = useScalar(props);
  const options = props.schema.type === 'boolean' ? [true, false] : optionsOf(props.schema);
  const choose = (text: string): void =>
    draft.edit(editFor(props, options.find((option) => String(option) === text) ?? ''));
  return (
    <select
      className="mono"
      aria-label={label}
      // biome-ignore lint/a11y/noAutofocus: it follows a click that asked for this field.
      autoFocus={props.hasFocus}
      disabled={isReadOnly}
      value={written}
      onChange={(event) => choose(event.target.value)}
    >
      {(props.removal || written === '') && <option value="">{hint ? `default (${hint})` : 'not set'}</option>}
      {[...new Set([...options.map(String), written])].map((text) => text && <option key={text}>{text}</option>)}
    </select>
  );
}

const KINDS = ['text', 'number', 'boolean', 'null', 'object', 'list'] as const;
type Kind = (typeof KINDS)[number];

/** What a field that may hold any value starts out as. */
function usualKind(path: Path): Kind {
  if (path.join() === 'oneAtATime') return 'boolean';
  return ['params', 'query', 'headers', 'body', 'input', 'message'].includes(String(path.at(-1))) ? 'object' : 'text';
}

function kindOf(value: Json | undefined): Kind {
  if (value === null) return 'null';
  if (Array.isArray(value)) return 'list';
  if (isJsonObject(value)) return 'object';
  if (typeof value === 'boolean') return 'boolean';
  return typeof value === 'string' || value === undefined ? 'text' : 'number';
}

function converted(value: Json | undefined, kind: Kind): Json {
  const text = scalarText(value) ?? '';
  const number = numberOrText(text);
  const list = value === undefined || value === '' ? [] : [value];
  return { text, number: number === text ? 0 : number, boolean: text !== 'false', null: null, object: {}, list }[kind];
}

export function KindMenu({ path, children }: { path: Path; children(kind: Kind): ReactNode }): ReactNode {
  const { draft, definition, isReadOnly } = useEditing();
  const label = useLabel(path);
  const value = valueAt(definition, path);
  // On the way to a number, `-` and `1.` are text for a moment, and the input must not change under the cursor.
  const [typedAs, setTypedAs] = useState<Kind>();
  const writtenKind = typedAs === 'number' && typeof value === 'string' ? typedAs : kindOf(value);
  const kind = value === undefined ? (typedAs ?? usualKind(path)) : writtenKind;
  return (
    <div className={kind === 'object' || kind === 'list' ? 'any-value collection' : 'any-value'}>
      <fieldset className="any-control" onFocus={() => setTypedAs(kind)} onBlur={() => setTypedAs(undefined)}>
        {children(kind)}
      </fieldset>
      <select
        className="kind"
        aria-label={`Type of ${label}`}
        disabled={isReadOnly}
        value={kind}
        onChange={(event) => draft.edit({ op: 'set', path, value: converted(value, event.target.value as Kind) })}
      >
        {KINDS.map((name) => (
          <option key={name}>{name}</option>
        ))}
      </select>
    </div>
  );
}
