import { type ComponentProps, type ReactNode, useId } from 'react';
import { isJsonObject, type Json } from '../../../src/data/json.ts';
import { parseJson, stringifyJson } from '../../../src/data/json-text.ts';
import { messageOf } from '../api/client.ts';
import { indentJson } from '../definition/indent-json.ts';
import { named } from './format.tsx';

interface Props {
  label: string;
  hint?: ReactNode;
  value: string;
  onChange(text: string): void;
}

function Labelled({
  id,
  label,
  hint,
  children,
}: Pick<Props, 'label' | 'hint'> & { id: string; children: ReactNode }): ReactNode {
  return (
    <div className="labelled">
      <label htmlFor={id}>{label}</label>
      {children}
      {hint && <span className="hint">{hint}</span>}
    </div>
  );
}

export function TextField({
  label,
  hint,
  onChange,
  ...rest
}: Props & Omit<ComponentProps<'input'>, 'onChange'>): ReactNode {
  const id = useId();
  // Without this, a browser would fill the key that signed the person in into a field for a credential.
  const autoComplete = rest.type === 'password' ? 'new-password' : 'off';
  return (
    <Labelled id={id} label={label} hint={hint}>
      <input id={id} autoComplete={autoComplete} onChange={(event) => onChange(event.target.value)} {...rest} />
    </Labelled>
  );
}

export function JsonField({
  label,
  hint,
  onChange,
  ...rest
}: Props & Omit<ComponentProps<'textarea'>, 'onChange'>): ReactNode {
  const id = useId();
  return (
    <Labelled id={id} label={label} hint={hint}>
      <textarea
        id={id}
        className="mono"
        rows={5}
        spellCheck={false}
        onChange={(event) => onChange(event.target.value)}
        {...rest}
      />
    </Labelled>
  );
}

/** What was typed into a `JsonField`, with every digit. Throws an error that names the field. */
export function typedJson(text: string, label: string): Json {
  try {
    return parseJson(text, { keepSpelling: true });
  } catch (error) {
    throw new Error(`${label} is not JSON: ${messageOf(error)}. Text needs double quotes.`);
  }
}

/** For what a run goes on with: one that missed a field would fail, and undo what it had written. */
export function withFields(value: Json, fields: string[], label: string): Json {
  const missing = fields.filter((field) => !isJsonObject(value) || !Object.hasOwn(value, field));
  if (missing.length > 0) throw new Error(`${label} lacks ${named(missing)}, which the workflow reads.`);
  return value;
}

export function fieldsPlaceholder(fields: string[]): string {
  return `{ ${fields.map((field) => `"${field}": …`).join(', ')} }`;
}

export function jsonToType(value: Json): string {
  return indentJson(stringifyJson(value));
}
