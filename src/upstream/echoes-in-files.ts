import { asBuffer, type StoredBytes } from '../data/files/bytes.ts';

/** Neither a secret nor the URL around one reaches across these, in any spelling. */
const SAFE_CUTS = ['\n', ',"', '><'];
/** More than any spelling of a secret. */
const OVERLAP = 64 * 1024;
const LONGEST_SECTION = 16 * 2 ** 20;

/** The text of a file, as Latin-1, in sections that each hold whole any secret that they hold at all. */
export async function* sectionsOf(file: StoredBytes, mayHoldSecret: (text: string) => boolean): AsyncGenerator<string> {
  let rest = '';
  for await (const piece of file.openBorrowed()) {
    const latest = asBuffer(piece).toString('latin1');
    const text = rest + latest;
    const mark = SAFE_CUTS.find((each) => latest.includes(each));
    let cut = 0;
    if (mark) cut = rest.length + latest.lastIndexOf(mark) + 1;
    else if (text.length > LONGEST_SECTION || !mayHoldSecret(text)) cut = Math.max(0, text.length - OVERLAP);
    yield text.slice(0, cut);
    rest = text.slice(cut);
  }
  yield rest;
}
