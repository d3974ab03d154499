/** A test of whether a whole text fits any of `patterns`, in which `*` matches any text and all else is literal. */
export function wildcardTest(patterns: readonly string[]): (text: string) => boolean {
  const expressions = patterns.map(
    (pattern) => new RegExp(`^${pattern.replace(/[\\^$.+?()[\]{}|]/g, '\\$&').replace(/\*+/g, '.*')}$`, 's'),
  );
  return (text) => expressions.some((expression) => expression.test(text));
}
