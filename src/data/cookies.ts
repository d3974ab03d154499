/** One Cookie header from two. Where both have a name, only `winning` keeps it. */
export function joinCookies(winning: string, other: string | undefined): string {
  const nameOf = (pair: string): string | undefined => pair.split('=', 1)[0]?.trim();
  const taken = new Set(winning.split(';').map(nameOf));
  const rest = (other ?? '').split(';').filter((pair) => pair.trim() !== '' && !taken.has(nameOf(pair)));
  return [...rest.map((pair) => pair.trim()), winning].join('; ');
}
