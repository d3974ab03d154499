import { DataError } from '../../../data/data-error.ts';
import {
  AS_IT_IS,
  assemble,
  everyHole,
  faulty,
  HOLE,
  type Layout,
  nestedIn,
  type Place,
  placesByToken,
  refusing,
} from './layout.ts';

export type LayoutOf = (skeleton: string, contentType: string | undefined) => Layout;

const IN_HEADER = refusing(/[\r\n]/, "has a line break, which cannot stand in a part's header");
/** As browsers write a file's name. */
const IN_HEADER_QUOTES: Place = { escape: (text) => text.replace(/["\r\n]|\\$/g, encodeURIComponent) };
const NO_BOUNDARY = faulty('is in a multipart body whose Content-Type names no boundary');
/** As in `--${run.id}`. */
const COMPUTED_DELIMITER = /^--\S*\0\S*\s*$/;

export function multipartLayout(skeleton: string, boundary: string | undefined, layoutOf: LayoutOf): Layout {
  if (!boundary) return { places: everyHole(skeleton, NO_BOUNDARY) };
  const delimiter = `--${boundary}`;
  const parts = [''];
  for (const line of skeleton.split(/(?<=\n)/)) {
    if (line.startsWith(delimiter) || COMPUTED_DELIMITER.test(line)) parts.push(line, '');
    else parts[parts.length - 1] += line;
  }
  // Parts and delimiter lines take turns.
  return inSequence(
    parts.map((part, index) => [
      part,
      index % 2 === 1 ? headerLayout(part) : without(delimiter, part, messageLayout(part, layoutOf)),
    ]),
  );
}

/** Headers, a blank line, and content in the format that those headers name. */
export function messageLayout(skeleton: string, layoutOf: LayoutOf): Layout {
  const head = /^(?:[^\r\n]+\r?\n?)*(?:\r?\n)?/.exec(skeleton)?.[0] ?? '';
  const content = skeleton.slice(head.length);
  const contentType = /^content-type:(.*)$/im.exec(head)?.[1]?.trim();
  return inSequence([
    [head, headerLayout(head)],
    // One value alone is a whole document, as a body that is one reference is.
    [content, content.trim() === HOLE ? { places: [AS_IT_IS] } : layoutOf(content, contentType)],
  ]);
}

function headerLayout(head: string): Layout {
  const placesOf = (token: string): Place[] => everyHole(token, token === HOLE ? IN_HEADER : IN_HEADER_QUOTES);
  return { places: placesByToken(head, /"[^"\n]*"|\0/g, ([token]) => placesOf(token)) };
}

/** Refuses values that hold the delimiter, alone or together with the text beside them. */
function without(delimiter: string, skeleton: string, layout: Layout): Layout {
  const checked = (text: string, allowed: number): string => {
    if (text.split(delimiter).length - 1 <= allowed) return text;
    throw new DataError('holds the boundary of its multipart body');
  };
  const authorsOwn = skeleton.split(delimiter).length - 1;
  return {
    places: nestedIn({ escape: (text) => checked(text, 0) }, layout.places),
    assemble: (texts) => checked(assemble(skeleton, layout, texts), authorsOwn),
  };
}

function inSequence(sections: readonly [skeleton: string, layout: Layout][]): Layout {
  return {
    places: sections.flatMap(([, { places }]) => places),
    assemble(texts) {
      const left = [...texts];
      return sections
        .map(([skeleton, layout]) => assemble(skeleton, layout, left.splice(0, layout.places.length)))
        .join('');
    },
  };
}
