import { getOwn } from '../../data/json.ts';
import type { HeaderFields } from '../ports/upstream.ts';

/** A header's text, with repeats joined as HTTP joins them. `name` is in lower case. */
export function headerText(headers: HeaderFields, name: string): string | undefined {
  const value = getOwn(headers, name);
  return Array.isArray(value) ? value.join(', ') : value;
}
