import type { Finding } from './finding.ts';

const EXCERPT_WIDTH = 120;

/** Findings as `file:line:column`, each with its line of the text and a caret under the place. */
export function formatFindings(file: string, findings: readonly Finding[], text?: string): string {
  const lines = text?.replace(/^\uFEFF/, '').split(/\r\n?|\n/);
  return findings
    .map((finding) => {
      const heading = `${file}:${finding.line}:${finding.column}: ${finding.message} [${finding.code}]`;
      const line = lines?.[finding.line - 1];
      return line === undefined ? heading : `${heading}\n${excerpt(line, finding)}`;
    })
    .join('\n');
}

export function formatWarnings(file: string, warnings: readonly Finding[], text?: string): string {
  return formatFindings(
    file,
    warnings.map((warning) => ({ ...warning, message: `Warning: ${warning.message}` })),
    text,
  );
}

function excerpt(line: string, { line: number, column }: Finding): string {
  const start = column > EXCERPT_WIDTH ? column - EXCERPT_WIDTH / 2 : 0;
  const shown = line.slice(start, start + EXCERPT_WIDTH).replaceAll('\t', ' ');
  const gutter = ' '.repeat(String(number).length);
  return `  ${number} | ${shown}\n  ${gutter} | ${' '.repeat(column - 1 - start)}^`;
}
