/** A place in a document: keys and list positions from its root. */
export type Path = readonly (string | number)[];

/** A mistake in a document, before its line is looked up. */
export interface Mistake {
  code: FindingCode;
  path: Path;
  message: string;
  /** The nearest valid name. */
  suggestion?: string;
  /** Points at the key instead of its value. */
  atKey?: boolean;
}

export type Report = (mistake: Mistake) => void;

export interface Finding {
  code: FindingCode;
  /** Such as `steps[1].input.query.id`. */
  path: string;
  line: number;
  column: number;
  message: string;
  suggestion?: string;
}

export const findingCodes = {
  syntax: 'The text is not valid JSON or YAML.',
  unknown_key: 'A key that is not allowed here.',
  missing_key: 'A required key is absent.',
  invalid_value: 'A value of the wrong type or form, such as a duration with no unit.',
  unknown_type: 'A step type that does not exist.',
  expression_syntax: 'A reference, JSONPath or expression that cannot be parsed.',
  script_syntax: 'A script that cannot be parsed.',
  duplicate_name: 'Two steps share an id or an output name.',
  name_in_scope: 'A name that would hide another one, or that an expression cannot see.',
  unknown_name: 'A reference to a name that does not exist.',
  not_available: 'A reference to a step that has not run yet, or whose output is not visible here.',
  dependency_cycle: 'Children of a `parallel` step wait for each other.',
  unfilled_placeholder: 'A `{placeholder}` with no parameter, or a parameter with no placeholder.',
  unknown_connection: 'A connection that the configuration does not have.',
  unknown_broker: 'A broker that the configuration does not have.',
  route_clash: 'A route that another workflow or the bridge itself already serves.',
  unsafe_retry: 'A setting that could send a write twice, or send two writes under one key.',
  unknown_field: 'A field that a known shape does not have.',
  wrong_type: 'An operation that can never work on its value, such as `sum` over text.',
  unknown_operation: "An operation, or a method and path, that the connection's contract lacks.",
  missing_argument: "A required parameter, body field or called workflow's input that is never given.",
  limit_exceeded: 'The definition passes `limits.definitionSize`, `limits.steps` or `limits.nesting`.',
} as const;

export type FindingCode = keyof typeof findingCodes;

export function formatPath(path: Path): string {
  const segments = path.map((key) =>
    typeof key === 'number' || !/^[\w:@#-]+$/.test(key) ? `[${JSON.stringify(key)}]` : `.${key}`,
  );
  return segments.join('').replace(/^\./, '');
}

export function withSuggestion({ message, suggestion }: Mistake): string {
  return suggestion === undefined ? message : `${message} Did you mean "${suggestion}"?`;
}

/** The first few mistakes as sentences, for data that came in a request and so has no lines to point at. */
export function describeMistakes(mistakes: readonly Mistake[]): string {
  return mistakes
    .slice(0, 10)
    .map((mistake) => `At ${formatPath(mistake.path) || 'the top'}: ${withSuggestion(mistake)}`)
    .join(' ');
}
