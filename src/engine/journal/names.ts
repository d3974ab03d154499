/**
 * An entry is named by the path of its branch, such as `/each/3/pay`, and then by `#` and what tells it from the
 * branch's other entries. Besides step ids and pass numbers, a path can hold these segments.
 */
export const CALL = '>';
export const CATCH = '!';
export const UNDO = '^';
export const ROUND = '~';

export function pathOf(name: string): string {
  const end = name.indexOf('#');
  return end === -1 ? name : name.slice(0, end);
}

/** The path of the step that made an effect, without the round that it was in. */
export function stepPathOf(name: string): string {
  return pathOf(name).replace(/\/~\d*$/, '');
}

/** The paths that a name lies under, outermost first and its own last. */
export function* pathsAround(name: string): Generator<string> {
  const path = pathOf(name);
  for (let end = path.indexOf('/', 1); end !== -1; end = path.indexOf('/', end + 1)) yield path.slice(0, end);
  yield path;
}

export function isUnder(name: string, path: string): boolean {
  return name.startsWith(path) && '/#'.includes(name.charAt(path.length));
}

/** The path of the step that a compensation's entry undoes; undefined outside compensations. */
export function undoneBy(name: string): string | undefined {
  const at = pathOf(name).indexOf(`/${UNDO}`);
  return at === -1 ? undefined : name.slice(0, at);
}

/** The numbers of the passes that lead to an entry, outermost first. Step ids never start with a digit. */
export function passesOf(name: string): number[] {
  return Array.from(pathOf(name).matchAll(/\/(\d+)/g), ([, pass]) => Number(pass));
}

/** Whether an entry is the compensating step's own, not that of a step inside it. */
export function isWholeCompensation(name: string): boolean {
  return /^[^^]*\/\^\/[^/]+$/.test(stepPathOf(name));
}
