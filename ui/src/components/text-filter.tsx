import type { ReactNode } from 'react';
import { useTyped } from './use-typed.ts';

interface Props {
  label: string;
  value: string;
  /** The id of a list of suggestions. */
  list?: string;
  onChange(value: string): void;
}

/** It takes effect on Enter, when it loses the focus, and when a suggestion is chosen. */
export function TextFilter({ label, value, list, onChange }: Props): ReactNode {
  const [text, setText] = useTyped(value);
  const apply = (typed: string): unknown => typed.trim() !== value && onChange(typed.trim());
  return (
    <input
      aria-label={label}
      placeholder={label}
      list={list}
      value={text}
      onChange={({ target }) => {
        setText(target.value);
        if ([...(target.list?.options ?? [])].some((option) => option.value === target.value)) apply(target.value);
      }}
      onBlur={() => apply(text)}
      onKeyDown={(event) => event.key === 'Enter' && apply(text)}
    />
  );
}
