import { type Caller, permit } from '../access/caller.ts';
import { DataError } from '../data/data-error.ts';
import { formatOf } from '../data/media-type.ts';
import { type Meter, parsingCost } from '../data/memory-cost.ts';
import type { DocumentFormat } from '../data/xml/conversion.ts';
import { convertDocument } from '../data/xml/convert.ts';
import type { Limits } from '../engine/limits.ts';
import { Failure } from '../failure/failure.ts';

export interface TransformRequest {
  payload: Uint8Array;
  /** A Content-Type, or the name of a format. */
  source: string | undefined;
  /** The same; by default the other format. */
  target?: string;
  /** Elements that make a list even when there is only one. */
  lists?: string[];
}

export interface Transformed {
  payload: Uint8Array;
  contentType: string;
}

/** Converts a document between JSON and XML. */
export async function transformDocument(
  caller: Caller,
  request: TransformRequest,
  { nesting }: Limits,
  memory?: Meter,
): Promise<Transformed> {
  permit(caller, 'convert');
  const source = documentFormat(request.source, 'source format (Content-Type)');
  const other = source === 'xml' ? 'json' : 'xml';
  const target = request.target ? documentFormat(request.target, 'target format (X-Target-Format)') : other;
  const { payload: bytes, source: contentType, lists } = request;
  if (bytes.length === 0) throw new Failure('malformed_body', 'The body is empty; it should be the document.');
  // The other format's text is held beside the value, on its thread and again here.
  await memory?.take(parsingCost(bytes, source).peak * (source === 'json' ? 2 : 1));
  try {
    const payload = await convertDocument({ bytes, source, target, contentType, lists, nesting });
    return { payload, contentType: `application/${target}` };
  } catch (error) {
    if (!(error instanceof DataError)) throw error;
    throw new Failure('malformed_body', `The document cannot be converted: ${error.message}.`);
  }
}

function documentFormat(given: string | undefined, role: string): DocumentFormat {
  const format = formatOf(given) ?? given?.trim().toLowerCase();
  if (format === 'json' || format === 'xml') return format;
  throw new Failure(
    'unsupported_format',
    `The ${role} is ${given ? 'not known' : 'missing'}. The known formats are json (application/json) and xml (application/xml, text/xml).`,
  );
}
