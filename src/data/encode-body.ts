import { type CsvDialect, stringifyCsv } from './csv-write.ts';
import { DataError } from './data-error.ts';
import type { Body } from './files/bytes.ts';
import { type FormLists, stringifyForm } from './form.ts';
import { describeType, type Json, scalarText } from './json.ts';
import { stringifyJson } from './json-text.ts';
import type { BodyFormat } from './media-type.ts';
import { stringifyNdjson } from './ndjson.ts';
import { writeXml } from './xml/write.ts';

export interface EncodedBody {
  body: Body;
  contentType: string;
}

const PLAIN_CSV: CsvDialect = { separator: ',', guardsFormulas: false };

/** Writes a value as a body, to be sent as UTF-8. Throws a DataError. */
export function encodeBody(value: Json, format: BodyFormat, csv = PLAIN_CSV, formLists?: FormLists): EncodedBody {
  switch (format) {
    case 'json':
      return { body: stringifyJson(value), contentType: 'application/json' };
    case 'form':
      return { body: stringifyForm(value, formLists), contentType: 'application/x-www-form-urlencoded' };
    case 'xml':
      return { body: writeXml(value), contentType: 'application/xml' };
    case 'csv':
      return { body: plainText(stringifyCsv(value, csv)), contentType: 'text/csv; charset=utf-8' };
    case 'ndjson':
      return { body: stringifyNdjson(value), contentType: 'application/x-ndjson' };
    case 'text':
      return { body: plainText(value), contentType: 'text/plain; charset=utf-8' };
  }
}

function plainText(value: Json): string {
  const text = scalarText(value);
  if (text === undefined) throw new DataError(`a text body cannot be made from ${describeType(value)}`);
  if (!text.isWellFormed()) throw new DataError('the text has half of a surrogate pair, which UTF-8 cannot hold');
  return text;
}
