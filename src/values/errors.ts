import type { FindingCode } from '../document/finding.ts';

/** Why an expression cannot be computed. The message reaches callers, so it names types and limits, never values. */
export class ExpressionError extends Error {
  override readonly name = 'ExpressionError';
  /** May quote values. */
  readonly privateDetail: string | undefined;

  constructor(reason: string, privateDetail?: string) {
    super(reason);
    this.privateDetail = privateDetail;
  }
}

/** A mistake in a written value, before it is given its place in the definition. */
export class ValueMistake extends Error {
  override readonly name = 'ValueMistake';
  readonly code: FindingCode;
  readonly suggestion: string | undefined;

  constructor(message: string, code: FindingCode = 'expression_syntax', suggestion?: string) {
    super(message);
    this.code = code;
    this.suggestion = suggestion;
  }
}

/** A piece of a definition, short enough for a message. */
export function quote(source: string): string {
  return `\`${source.length > 80 ? `${source.slice(0, 77)}…` : source}\``;
}
