import type { KeyboardEvent, ReactNode } from 'react';
import type { Path } from '../../../src/document/finding.ts';
import { toast } from '../components/toast.tsx';
import { useTyped } from '../components/use-typed.ts';
import { useEditing } from '../editor/editing.ts';
import { useLabel } from './field-parts.tsx';

interface Props {
  /** Of the object. */
  path: Path;
  /** Left out for the input that adds a key. */
  name?: string;
  taken: string[];
  hasFocus?: boolean;
  onName(name: string): void;
}

/** A key takes effect on Enter or on leaving it: half-typed, it could clash with its neighbours. */
export function KeyInput({ path, name, taken, hasFocus, onName }: Props): ReactNode {
  const { isReadOnly } = useEditing();
  const label = useLabel(path);
  const [text, setText] = useTyped(name ?? '');
  const commit = (): void => {
    if (text === (name ?? '')) return;
    if (taken.includes(text)) toast(`There is a field named ${text} already.`, 'bad');
    if (text === '' || taken.includes(text)) setText(name ?? '');
    else onName(text);
  };
  const onKeyDown = (event: KeyboardEvent<HTMLInputElement>): void => {
    if (event.key !== 'Enter' || event.nativeEvent.isComposing) return;
    // The focus moves on to the value at once, where the key would otherwise type a line break.
    event.preventDefault();
    event.currentTarget.blur();
  };
  return (
    <input
      className={name === undefined ? 'mono new-key' : 'mono key'}
      aria-label={name === undefined ? `New field in ${label}` : `Name of ${name} in ${label}`}
      placeholder={name === undefined ? '+ Add a field' : undefined}
      // biome-ignore lint/a11y/noAutofocus: it follows a click that asked for this field.
      autoFocus={hasFocus}
      readOnly={isReadOnly}
      spellCheck={false}
      value={text}
      onChange={(event) => setText(event.target.value)}
      onBlur={commit}
      onKeyDown={onKeyDown}
    />
  );
}
