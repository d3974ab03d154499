import type { MessageProperties } from 'amqplib';

/** On a dead letter: the names of the headers that it had to go without. They are still missed when it is moved back. */
const LOST_HEADER = 'bridge-lost-headers';

/** The names of the headers that amqplib may have rounded, now or on the message's way to the dead-letter queue. */
export function lostHeaders(properties: MessageProperties): string[] {
  const { headers = {} } = properties;
  const exact = new Set(exactHeaders(properties).map(([name]) => name.toLowerCase()));
  const lostBefore = [headers[LOST_HEADER] ?? []].flat().map(String);
  return [
    ...new Set([
      ...Object.keys(headers).filter((name) => mayBeRounded(headers[name])),
      ...lostBefore.filter((name) => !exact.has(name.toLowerCase())),
    ]),
  ];
}

export function headersForCopy(properties: MessageProperties): Record<string, unknown> {
  const lost = lostHeaders(properties);
  return { ...Object.fromEntries(exactHeaders(properties)), [LOST_HEADER]: lost.length > 0 ? lost : undefined };
}

function exactHeaders({ headers = {} }: MessageProperties): [name: string, value: unknown][] {
  return Object.entries(headers).filter(([name, value]) => name !== LOST_HEADER && !mayBeRounded(value));
}

/** amqplib reads a 64-bit integer as a double, wherever it stands. A larger number was a double on the wire too. */
function mayBeRounded(header: unknown): boolean {
  // A loop, since tables can nest deeper than the stack.
  const values = [header];
  for (const value of values) {
    if (typeof value === 'number' && Math.abs(value) >= 2 ** 53 && Math.abs(value) <= 2 ** 64) return true;
    if (typeof value !== 'object' || value === null || Buffer.isBuffer(value)) continue;
    for (const inner of Object.values(value)) values.push(inner);
  }
  return false;
}

export function headersAsText(properties: MessageProperties): [name: string, value: string][] {
  const { contentType } = properties;
  const headers = exactHeaders(properties)
    .filter(([name, value]) => value !== null && !(contentType && name.toLowerCase() === 'content-type'))
    .map(([name, value]): [string, string] => [name, asText(value)]);
  return contentType ? [...headers, ['content-type', contentType]] : headers;
}

/** Tables and lists become JSON. */
function asText(value: unknown): string {
  if (typeof value !== 'object' || Buffer.isBuffer(value)) return String(value);
  const typed = value as { '!'?: string; value: number & { digits: number; places: number } };
  if (typed['!'] === 'timestamp') return String(typed.value);
  if (typed['!'] !== 'decimal') return JSON.stringify(value);
  // The wire holds a signed number, which amqplib reads as unsigned.
  const { digits, places } = typed.value;
  const magnitude = String(Math.abs(digits | 0)).padStart(places + 1, '0');
  const text = places === 0 ? magnitude : `${magnitude.slice(0, -places)}.${magnitude.slice(-places)}`;
  return (digits | 0) < 0 ? `-${text}` : text;
}
