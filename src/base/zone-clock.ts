/** Gives what a zone's clock shows at a moment, as if that were a time in UTC. Both are milliseconds since the epoch. */
export type ZoneClock = (moment: number) => number;

const OFFSET = /([+-])(\d\d):(\d\d)(?::(\d\d))?$/;

/** Making a formatter takes far longer than using one. Zone names ignore letter case, and there are only hundreds. */
const clocks = new Map<string, ZoneClock>();

/** Undefined unless `timeZone` is a name such as Europe/Paris. */
export function namedZoneClock(timeZone: string): ZoneClock | undefined {
  const name = timeZone.toLowerCase();
  if (clocks.has(name)) return clocks.get(name);
  try {
    const format = new Intl.DateTimeFormat('en-US', { timeZone, timeZoneName: 'longOffset' });
    clocks.set(name, (moment) => moment + offsetIn(format.format(moment)));
  } catch {
    return undefined;
  }
  return clocks.get(name);
}

/** The milliseconds of an offset such as +02:00 at the end of `text`; zero if there is none. */
export function offsetIn(text: string): number {
  const [, sign, hours = 0, minutes = 0, seconds = 0] = OFFSET.exec(text) ?? [];
  return (sign === '-' ? -1000 : 1000) * ((Number(hours) * 60 + Number(minutes)) * 60 + Number(seconds));
}
