const ESCAPE = /%([\da-f]{2})/gi;

/** Turns each `%XX` into one character for its byte, and leaves it to the caller to say what charset those are in. */
export function unescapeBytes(text: string): string {
  return text.replace(ESCAPE, (_, hex: string) => String.fromCharCode(Number.parseInt(hex, 16)));
}
