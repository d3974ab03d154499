import { DataError } from '../data-error.ts';
import { parseJson, stringifyJson } from '../json-text.ts';
import { decodeText } from '../text.ts';
import type { XmlReading } from './mapping.ts';
import { readXml } from './read.ts';
import { writeXml } from './write.ts';

export type DocumentFormat = 'json' | 'xml';

export interface Conversion extends XmlReading {
  bytes: Uint8Array;
  source: DocumentFormat;
  target: DocumentFormat;
}

/** An error loses its class between threads, so a DataError travels as its message. */
export type Converted = { bytes: Uint8Array } | { refusal: string };

export function convert({ bytes, source, target, ...reading }: Conversion): Converted {
  try {
    const value =
      source === 'xml'
        ? readXml(bytes, reading)
        : parseJson(decodeText(bytes, reading.contentType), { nesting: reading.nesting, keepSpelling: true });
    return { bytes: Buffer.from(target === 'xml' ? writeXml(value) : stringifyJson(value)) };
  } catch (error) {
    if (error instanceof DataError) return { refusal: error.message };
    throw error;
  }
}
