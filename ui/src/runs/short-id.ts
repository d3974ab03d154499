import { runsApi } from '../api/operations.ts';

const LENGTH = 8;
/** The API has no search by the start of an id, so this many runs are fetched and looked through. */
const SEARCHED = 1000;

export function shortId(id: string): string {
  return id.slice(0, LENGTH);
}

export function isShortId(text: string): boolean {
  return text.length === LENGTH && /^[\da-f]+$/i.test(text);
}

/** The whole id. Rejects with words for the person unless exactly one of the latest runs under `filter` has it. */
export async function findByShortId(short: string, filter: Record<string, string>): Promise<string> {
  // Those that need a person are on the first page however old they are.
  const filters = [filter, { ...filter, attention: 'true' }];
  const pages = await Promise.all(filters.map((each) => runsApi.list({ ...each, limit: SEARCHED })));
  const ids = pages.flatMap(({ runs }) => runs.map(({ id }) => id));
  const [id, other] = new Set(ids.filter((each) => shortId(each) === short.toLowerCase()));
  if (other) throw new Error(`Several runs begin with ${short}. Paste the whole id.`);
  if (id) return id;
  throw new Error(
    `None of the latest ${SEARCHED.toLocaleString('en')} runs under these filters begins with ${short}. Change the filters, or paste the whole id.`,
  );
}
