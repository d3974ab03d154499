/** The parts of a header's value that could each be a credential. */
export function credentialCandidates(value: string): string[] {
  const parts = new Set([value]);
  // Repeats of a header are joined by commas, and cookies by semicolons.
  for (const item of [value, ...value.split(/[,;]/)]) {
    const text = item.trim();
    const [, scheme, rest] = /^([\w-]+)(?: +|=)"?([^"]+)"?$/.exec(text) ?? [];
    parts.add(text).add(rest ?? text);
    if (!rest || scheme?.toLowerCase() !== 'basic') continue;
    const pair = Buffer.from(rest, 'base64').toString();
    parts.add(pair.slice(0, pair.indexOf(':'))).add(pair.slice(pair.indexOf(':') + 1));
  }
  return [...parts];
}
