import { formatOf } from '../../data/media-type.ts';
import { isKnownCharset } from '../../data/text.ts';
import { writtenContentType } from '../../engine/message/text-fields.ts';
import type { StepCompiler } from '../../engine/step-kind.ts';
import { checkConfigured } from '../field-values.ts';
import { type HttpFields, isRead, isRepeatable } from './fields.ts';

/** Findings for settings that cannot go together, or that could repeat a write. */
export function checkHttpFields(fields: HttpFields, compiler: StepCompiler): void {
  const { target, retry, poll, paginate, cache, perBatch, output } = fields;
  const refuse = (key: string, message: string, code: 'invalid_value' | 'unsafe_retry' = 'invalid_value'): void =>
    compiler.report({ code, path: key.split('.'), atKey: true, message });

  if (target.connection !== undefined)
    checkConfigured('connection', target.connection, ['target', 'connection'], compiler);

  if (!fields.protocol && compiler.known.protos?.has(target.connection ?? ''))
    refuse('target.connection', 'This connection is for gRPC, so it takes a step of "type: grpc".');

  if (!isRepeatable(fields)) {
    const what = fields.protocol ? 'call' : target.method;
    const advice =
      'Add "idempotencyKey" if the upstream honours one, or "readOnly: true" if the request changes nothing.';
    // A 429 says that the request was not handled.
    const onlyWhenRefused = Array.isArray(retry?.on) && retry.on.every((status) => status === 429);
    if (retry && retry.attempts > 1 && !onlyWhenRefused)
      refuse('retry', `A retry could send this ${what} twice. ${advice}`, 'unsafe_retry');
    if (poll) refuse('poll', `Polling would send this ${what} again and again. ${advice}`, 'unsafe_retry');
  }
  if (cache && !isRead(fields))
    refuse('cache', 'Only reads can be cached. Add "readOnly: true" if the request changes nothing.');
  if (cache && (poll || paginate))
    refuse('cache', 'Polls and pages cannot be cached one by one; keep the result with a `cache` step.');
  if (poll && paginate)
    refuse('poll', 'One step cannot both poll and paginate: poll first, and page in the next step.');
  const written =
    paginate?.param !== undefined &&
    (paginate.in ?? 'query') === 'query' &&
    fields.input?.query?.fields?.get(paginate.param);
  const start =
    paginate?.start?.source ?? { offset: 0, page: 1, cursor: undefined, link: undefined }[paginate?.type ?? 'link'];
  if (written && start !== undefined && String(written.source) !== String(start)) {
    refuse(
      'paginate.param',
      `Paging would overwrite "${paginate?.param}" in input.query. Give its first value as paginate.start.`,
    );
  }
  if (output?.charset !== undefined && !isKnownCharset(output.charset))
    refuse(
      'output.charset',
      'This charset is not known. Use a name such as utf-8, windows-1252, utf-16le or shift_jis.',
    );
  const { separator, quote } = output?.csv ?? {};
  if (/[\r\n]/.test(`${separator}${quote}`) || (separator ?? ',') === (quote ?? '"'))
    refuse('output.csv', 'The separator and the quote must differ, and neither can be a line break.');
  const { form, format, headers } = fields.input ?? {};
  const writtenType = writtenContentType(headers);
  if (form && (format ?? (writtenType === null ? 'form' : formatOf(writtenType))) !== 'form')
    refuse('input.form', '"form" has no effect unless the body is a form. Add "format: form".');
  if (fields.batchSize !== undefined && (paginate || !perBatch))
    refuse('batchSize', '"batchSize" is for "perBatch" on one reply. With "paginate", each page is a batch.');
  const readsData = ['charset', 'csv', 'xml'].find((key) => key in (output ?? {}));
  if (output?.format === 'file' && readsData)
    refuse(`output.${readsData}`, `With "format: file" the body is not read, so "${readsData}" would do nothing.`);
  if (perBatch && !paginate) {
    if (output?.format && !['csv', 'ndjson', 'json'].includes(output.format))
      refuse('output.format', '"perBatch" reads a list from the body, so its format is csv, ndjson or json.');
    if (output?.xml) refuse('output.xml', '"perBatch" reads CSV, NDJSON or a JSON list, not XML.');
    if (output?.select) refuse('output.select', 'With "perBatch", the output is the counts of batches and items.');
    if (poll) refuse('poll', 'One step cannot both poll and read in batches: poll first, and read in the next step.');
    if (cache) refuse('cache', 'A reply that is read in batches is not kept, so it cannot be cached.');
  }
  if (paginate && output?.select)
    refuse('output.select', "A paginated step's output is its items; pick them with paginate.items.");
}
