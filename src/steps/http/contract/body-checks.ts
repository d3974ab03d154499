import { getOwn, isJsonObject, type Json } from '../../../data/json.ts';
import { formatPath, type Path } from '../../../document/finding.ts';
import { writtenContentType } from '../../../engine/message/text-fields.ts';
import { misfitMistake } from '../../../engine/review/notes.ts';
import { misfits, type TypeMisfit } from '../../../shapes/compare.ts';
import { isNever, type Kind, objectOf } from '../../../shapes/shape.ts';
import { isImplied, isSentAsCredential, namesIn, noteUnlisted, type Request, withoutBrackets } from './request.ts';

/** Text that an upstream might read as a number, a boolean or JSON, or as nothing. */
const CONVERTIBLE = /^\s*(?:[-+.\d[{]|(?:true|false|yes|no|on|off|null|none|)\s*$)/i;
const SCALARS: readonly Kind[] = ['string', 'number', 'boolean'];
const FORMAT_TYPES: Readonly<Record<string, RegExp>> = {
  json: /[/+]json$/,
  form: /^application\/x-www-form-urlencoded$/,
  multipart: /^multipart\/form-data$/,
};

/** Compares the fields of a JSON body or a form with the operation's. */
export function checkBody(request: Request): void {
  const { fields, operation, shapes } = request;
  const { body, format, headers } = fields.input ?? {};
  const wanted = operation.body;
  const contentType = writtenContentType(headers);
  const encoding = format ?? (contentType === undefined ? 'json' : (contentType ?? ''));
  // A required body that may be a file or a list has no fields to miss.
  const isMissed = wanted?.required && isNever(wanted.shape, ['list', 'string']);
  if (!wanted || !/json|form|multipart/i.test(encoding) || /ndjson|jsonl/i.test(encoding)) return;
  if (!body && !isMissed) return;
  const given = body ? shapes.body : objectOf([]);
  if (given.can('string')) return;
  const isJson = /json/i.test(encoding);
  if (body && contentType === undefined) checkEncoding(request, wanted.mediaTypes, isJson ? 'json' : encoding);
  const bracketed = (namesIn(given) ?? []).filter((name) => name.includes('[')).map(withoutBrackets);
  for (const misfit of misfits(given, wanted.shape)) {
    const [first = ''] = misfit.keys.map(String);
    const name = formatPath(misfit.keys);
    if (bracketed.includes(withoutBrackets(first)) || isImplied(request, 'body', name)) continue;
    // Only a form can stand in for the Authorization header. In JSON, a token is what the request is about.
    if (!wanted.mediaTypes.every((type) => type.endsWith('json')) && isSentAsCredential(request, name)) continue;
    const mistake = misfitMistake(misfit, ['input', 'body'], `The body of ${operation}`);
    const written = writtenAt(body?.source, misfit.keys);
    if (misfit.fault === 'missing') request.findings.push(mistake);
    else if (misfit.fault === 'type') {
      if (cannotBeConverted(misfit, written, encoding)) request.findings.push(mistake);
      else if (isJson || (misfit.found.can('object') && !misfit.wanted.can('list'))) request.warnings.push(mistake);
    }
    // An object that is passed on whole usually holds more than its taker wants.
    else if (written !== undefined) noteUnlisted(request, mistake, String(misfit.keys.at(-1)), misfit.listed());
  }
}

/** Only a warning, since some upstreams take JSON as well as the form that they list. */
function checkEncoding({ operation, api, warnings }: Request, mediaTypes: readonly string[], format: string): void {
  const formats = mediaTypes.map((type) => Object.keys(FORMAT_TYPES).find((each) => FORMAT_TYPES[each]?.test(type)));
  const [first] = formats;
  if (!first || formats.includes(format) || formats.includes(undefined) || api.givenHeaders.has('content-type')) return;
  const message = `${operation} takes ${mediaTypes.join(' or ')}. Set input.format to ${first}.`;
  warnings.push({ code: 'wrong_type', path: ['input', 'body'], atKey: true, message });
}

/** Upstreams convert more freely than their documents say, as between `7` and `"7"`, or one value and a list of it. */
function cannotBeConverted({ found, wanted }: TypeMisfit, written: Json | undefined, encoding: string): boolean {
  if (found.can('list') || wanted.can('list')) return false;
  if (typeof written === 'string' && !written.includes('$') && !CONVERTIBLE.test(written)) return true;
  // A part of a multipart form can hold JSON, and so can the text in any form.
  if (/multipart/i.test(encoding)) return false;
  return isNever(found, SCALARS) || (/json/i.test(encoding) && isNever(wanted, SCALARS));
}

function writtenAt(source: Json | undefined, [key, ...rest]: Path): Json | undefined {
  if (key === undefined) return source;
  if (Array.isArray(source)) return writtenAt(source[Number(key)], rest);
  return isJsonObject(source) ? writtenAt(getOwn(source, String(key)), rest) : undefined;
}
