import { csvDialectOf } from '../../../data/csv-write.ts';
import { boundaryOf, formatOf, mediaTypeOf } from '../../../data/media-type.ts';
import { csvLayout } from './csv.ts';
import { graphqlPlaces } from './graphql.ts';
import { htmlPlaces, scriptPlaces } from './html.ts';
import { formPlaces, JSON_STRING, jsonPlaces } from './json.ts';
import { AS_IT_IS, everyHole, type Layout, type Place, refusing } from './layout.ts';
import { type LayoutOf, messageLayout, multipartLayout } from './multipart.ts';
import { xmlPlaces } from './xml.ts';
import { yamlPlaces } from './yaml.ts';

const CALENDAR_TEXT: Place = { escape: (text) => text.replace(/\r\n?|\n/g, '\\n') };
const IN_EVENT = refusing(/[\r\n]/, 'has a line break, which would end its field of the event');

/** By media type. Vendors name JSON in many ways, such as `application/x-amz-json-1.1`. */
const FORMATS: readonly [RegExp, (skeleton: string) => Place[]][] = [
  [/[/+]xml$/, xmlPlaces],
  [/json/, jsonPlaces],
  [/^application\/x-www-form-urlencoded$/, formPlaces],
  [/^text\/html$/, htmlPlaces],
  [/\/javascript$/, scriptPlaces],
  [/\/graphql$/, graphqlPlaces],
  [/[/+-]yaml$/, yamlPlaces],
  [/^text\/(?:calendar|(?:x-)?vcard)$/, (skeleton) => everyHole(skeleton, CALENDAR_TEXT)],
  [/^text\/event-stream$/, (skeleton) => everyHole(skeleton, IN_EVENT)],
];

/** What each hole is, in the format that the Content-Type names. In plain text, or a format not known, nothing is escaped. */
export function layoutOf(skeleton: string, contentType: string | undefined, isReply: boolean): Layout {
  if (formatOf(contentType) === 'csv') return csvLayout(skeleton, csvDialectOf(contentType, isReply));
  // Such as `Hello, ${name}`, sent under a JSON type with `format: text`. It has no structure for a value to change.
  const isProse = formatOf(contentType) === 'json' && !/^\s*(?:[{["]|\0\s*$)/.test(skeleton);
  if (isProse) return { places: everyHole(skeleton, JSON_STRING) };
  const type = mediaTypeOf(contentType);
  const inner: LayoutOf = (content, itsType) => layoutOf(content, itsType, isReply);
  if (type.startsWith('multipart/')) return multipartLayout(skeleton, boundaryOf(contentType), inner);
  if (type === 'application/http' || type === 'message/rfc822') return messageLayout(skeleton, inner);
  const placesOf = FORMATS.find(([types]) => types.test(type))?.[1];
  return { places: placesOf?.(skeleton) ?? everyHole(skeleton, AS_IT_IS) };
}
