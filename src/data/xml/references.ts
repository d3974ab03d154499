const ENTITIES: Record<string, string> = { '&': '&amp;', '<': '&lt;', '>': '&gt;', '"': '&quot;' };

/** Replaces each match of `special` by a reference, which XML and HTML read as that character. */
export function withReferences(text: string, special: RegExp): string {
  return text.replace(special, (character) => ENTITIES[character] ?? `&#${character.codePointAt(0)};`);
}
