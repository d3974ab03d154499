import {
  type Document,
  isAlias,
  isMap,
  isNode,
  isScalar,
  isSeq,
  LineCounter,
  type Node,
  parseDocument,
  type Scalar,
} from 'yaml';
import { readNumber } from '../data/exact-number.ts';
import { type Json, type JsonObject, setOwn } from '../data/json.ts';
import { type Finding, formatPath, type Mistake, type Path, withSuggestion } from './finding.ts';
import { explainJsonError, explainYamlError, NO_JSON_COMMENTS } from './syntax-advice.ts';

const JSON_NUMBER = /^-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?$/;
const MAX_NESTING = 256;
const TOO_DEEP = `Nested deeper than ${MAX_NESTING} levels.`;
/** Aliases may repeat parts of a document, but a few lines must not unfold into gigabytes. */
const MAX_ALIASED_NODES = 200_000;
/** Comments that were surely meant as text: after a value, as in `Order #${id}` and `Flat #4`, or for one, as in `#fff`. */
const TEXT_AFTER_VALUE = /[ \t]+#(?:\d|\S*\$\{)/y;
const TEXT_FOR_VALUE = /[ \t]*#\S/y;

/** JSON or YAML text as data, with the means to give any mistake in it a line and column. */
export class SourceDocument {
  /** Undefined if the text cannot be parsed; `syntaxFindings` then says why. */
  readonly value: Json | undefined;
  readonly syntaxFindings: Finding[] = [];
  readonly #lines = new LineCounter();
  readonly #document: Document.Parsed;
  readonly #anchors = new Map<string, Node>();
  readonly #aliasTargets = new Map<Node, Node>();
  readonly #source: string;
  readonly #isJson: boolean;
  #aliasedNodes = 0;

  constructor(text: string) {
    const source = text.replace(/^\uFEFF/, '').replace(/\r\n?/g, '\n');
    this.#source = source;
    // YAML would read a misspelt `tru` in JSON as text.
    this.#isJson = /^\s*\{\s*"/.test(source);
    // Duplicate keys are found while converting: the parser's own check is quadratic.
    this.#document = parseDocument(source, { lineCounter: this.#lines, prettyErrors: false, uniqueKeys: false });
    this.#reportParseErrors();
    const value = this.syntaxFindings.length === 0 ? this.#convert(this.#document.contents, [], false) : undefined;
    this.value = this.syntaxFindings.length === 0 ? value : undefined;
  }

  /** Findings for these mistakes, in the order of the text. */
  locate(mistakes: readonly Mistake[]): Finding[] {
    return mistakes
      .map((mistake) => ({
        code: mistake.code,
        path: formatPath(mistake.path),
        ...this.#position(this.#offsetOf(mistake.path, mistake.atKey)),
        message: withSuggestion(mistake),
        ...(mistake.suggestion !== undefined && { suggestion: mistake.suggestion }),
      }))
      .sort((a, b) => a.line - b.line || a.column - b.column);
  }

  /** One slip sets off several errors, so a line gets only its first, and JSON only one in all. */
  #reportParseErrors(): void {
    const errors = [...this.#document.errors, ...this.#document.warnings].slice(0, this.#isJson ? 1 : 60);
    for (const error of errors) {
      const { line } = this.#position(error.pos[0]);
      if (this.syntaxFindings.some((finding) => finding.line === line)) continue;
      const explain = this.#isJson ? explainJsonError : explainYamlError;
      this.#syntaxError(
        error.pos[0],
        [],
        error.code === 'RESOURCE_EXHAUSTION' ? TOO_DEEP : explain(error, this.#source),
      );
    }
  }

  #offsetOf(path: Path, atKey = false): number {
    let node: unknown = this.#document.contents;
    let offset = startOf(node) ?? 0;
    for (const [depth, key] of path.entries()) {
      if (isAlias(node)) node = this.#aliasTargets.get(node);
      const pair = isMap(node) ? node.items.find((item) => keyText(item.key) === String(key)) : undefined;
      const child: unknown = isSeq(node) ? node.items[Number(key)] : pair?.value;
      offset = startOf(atKey && depth === path.length - 1 ? pair?.key : child) ?? offset;
      node = child;
    }
    return offset;
  }

  #position(offset: number): { line: number; column: number } {
    const { line, col } = this.#lines.linePos(offset);
    return { line: Math.max(line, 1), column: Math.max(col, 1) };
  }

  #syntaxError(offset: number | undefined, path: Path, message: string): null {
    if (this.syntaxFindings.length < 20) {
      this.syntaxFindings.push({ code: 'syntax', path: formatPath(path), ...this.#position(offset ?? 0), message });
    }
    return null;
  }

  #convert(node: unknown, path: Path, aliased: boolean): Json {
    if (!isNode(node) || this.#aliasedNodes > MAX_ALIASED_NODES) return null;
    if (aliased && ++this.#aliasedNodes > MAX_ALIASED_NODES) {
      return this.#syntaxError(startOf(node), path, `Aliases unfold into more than ${MAX_ALIASED_NODES} values.`);
    }
    if (path.length > MAX_NESTING) return this.#syntaxError(startOf(node), [], TOO_DEEP);
    if (isAlias(node)) {
      const target = this.#aliasTargets.get(node) ?? this.#anchors.get(node.source);
      if (!target)
        return this.#syntaxError(
          startOf(node),
          path,
          `The anchor "${node.source}" is not set before this line. Put quotes around text that starts with *.`,
        );
      this.#aliasTargets.set(node, target);
      return this.#convert(target, path, true);
    }
    const value = this.#convertContent(node, path, aliased);
    // Set after the content, so that a node cannot contain itself.
    if (node.anchor && !aliased) this.#anchors.set(node.anchor, node);
    return value;
  }

  #convertContent(node: Node, path: Path, aliased: boolean): Json {
    if (isSeq(node)) return node.items.map((item, index) => this.#convert(item, [...path, index], aliased));
    if (!isMap(node)) return this.#convertScalar(node as Scalar, path);
    const object: JsonObject = {};
    for (const pair of node.items) {
      const key = keyText(pair.key);
      const at = startOf(pair.key) ?? startOf(node);
      const fault = keyFault(key, this.#source.slice(at, (at ?? 0) + 2), object, pair.value !== null);
      if (fault) this.#syntaxError(at, path, fault);
      else setOwn(object, key as string, this.#convert(pair.value, [...path, key as string], aliased));
    }
    return object;
  }

  #convertScalar(node: Scalar, path: Path): Json {
    const { value, source = '' } = node;
    if (typeof value === 'number') {
      if (JSON_NUMBER.test(source)) return readNumber(source, true);
      // YAML reads 001 as 1 and +15550100 as 15550100, which is rarely what was meant.
      return this.#syntaxError(
        startOf(node),
        path,
        `${source} is not a plain number. Write "${source}" if it is text.`,
      );
    }
    if (this.#isJson && node.type === 'PLAIN' && typeof value === 'string') {
      return this.#syntaxError(startOf(node), path, 'This is not a JSON value. Text needs double quotes.');
    }
    if (this.#losesTextToComment(node)) {
      const message = 'From # on, this line is a comment. Put quotes around the whole value, or a space after the #.';
      return this.#syntaxError(node.range?.[1], path, message);
    }
    return typeof value === 'string' || typeof value === 'boolean' || value === null ? value : source;
  }

  #losesTextToComment({ type, value, source, range }: Scalar): boolean {
    if (type !== 'PLAIN' || !range || (source !== '' && typeof value !== 'string')) return false;
    const pattern = source === '' ? TEXT_FOR_VALUE : TEXT_AFTER_VALUE;
    pattern.lastIndex = range[1];
    return pattern.test(this.#source);
  }
}

/** `start` is how the key begins in the text, which shows whether it is quoted. */
function keyFault(key: string | undefined, start: string, earlier: JsonObject, hasValue: boolean): string | undefined {
  if (key === undefined) return 'A key must be text. Put quotes around a value that holds { or [.';
  if (start === '//' || start === '/*') return NO_JSON_COMMENTS;
  if (start === '<<' && key === start)
    return 'YAML 1.2 has no merge key. Write the keys out, or use an alias for the whole value.';
  if (Object.hasOwn(earlier, key)) return `The key "${key}" is given twice.`;
  return hasValue
    ? undefined
    : `The key "${key}" has no value. Put quotes around a value that holds a comma or a brace.`;
}

function startOf(node: unknown): number | undefined {
  return isNode(node) ? node.range?.[0] : undefined;
}

/** A key as written, so that `001:` and `1.0:` stay what they look like. */
function keyText(key: unknown): string | undefined {
  if (!isScalar(key)) return undefined;
  return typeof key.value === 'string' ? key.value : key.source;
}
