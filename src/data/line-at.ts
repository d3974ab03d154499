/** The line, counted from 1, that holds the character at `index`. */
export function lineAt(text: string, index: number): number {
  const lineBreak = /\r\n?|\n/g;
  let line = 1;
  while (lineBreak.test(text) && lineBreak.lastIndex <= index) line++;
  return line;
}
