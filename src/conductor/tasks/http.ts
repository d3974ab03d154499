import { definedFields } from '../../base/defined-fields.ts';
import { isJsonObject, type Json, type JsonObject, scalarText } from '../../data/json.ts';
import { formatOf } from '../../data/media-type.ts';
import { formatDuration } from '../../data/quantities.ts';
import type { Conversion, Task } from '../conversion.ts';
import { type Fields, Unconvertible } from '../fields.ts';
import { isLonePlaceholder, toCodeOrQuery, toLiteral, toOptional, toText } from '../substitution.ts';
import { OPEN_WAIT_MS } from './waits.ts';

const READS = ['GET', 'HEAD', 'OPTIONS'];
const FIXED_ORIGIN = /^https?:\/\/[^/?#$]+(?:[/?#]|$)/i;
const UNSUPPORTED = ['vipAddress', 'appName', 'oauthConsumerKey', 'oauthConsumerSecret', 'asyncComplete'];

/** Conductor's shape, in which each header is a list, and the body is JSON if it parses and text if not. */
const OUTPUT = {
  format: 'text',
  select: {
    response: {
      statusCode: '${response.status}',
      headers: '${toObject(response.headers.map(name, [name, flatten([response.headers[name]])]))}',
      body: '${response.body == null ? null : fromJson(response.body, response.body)}',
    },
  },
};

export function convertHttp(task: Task, conversion: Conversion): JsonObject[] {
  const request = task.input.has('http_request') ? task.input.object('http_request') : task.input;
  const unsupported = UNSUPPORTED.find((key) => request.isSet(key));
  if (unsupported) throw new Unconvertible(`"${unsupported}" has no counterpart.`);
  const method = toLiteral(request.text('method') ?? 'GET', 'The method').toUpperCase();
  const isRead = READS.includes(method);
  const step = definedFields({
    id: task.id,
    type: 'http',
    target: { url: convertUri(request.requiredText('uri'), conversion), method },
    input: convertMessage(request, isRead, conversion),
    output: OUTPUT,
    ...task.settings,
    ...convertAttempts(task, request.count('readTimeOut'), isRead, conversion),
  });
  conversion.noteUnread(request);
  return [step];
}

function convertUri(uri: string, conversion: Conversion): string {
  const url = toText(uri, conversion);
  if (!FIXED_ORIGIN.test(uri)) {
    throw new Unconvertible(
      '"uri" must start with a written-out http or https origin. For a host that comes from data, write the step with `allowOrigins`.',
    );
  }
  if (uri.includes('${'))
    conversion.note('Each value in "uri" is now escaped: it fills one path segment or one query value.');
  return url;
}

function convertMessage(request: Fields, isRead: boolean, conversion: Conversion): JsonObject {
  const written = Object.entries(request.object('headers').rest());
  const header = (name: string): Json | undefined => written.find(([key]) => key.toLowerCase() === name)?.[1];
  const accept = request.text('accept') ?? 'application/json';
  const contentType = request.text('contentType') ?? 'application/json';
  const { body, format } = convertBody(
    isRead ? undefined : request.take('body'),
    scalarText(header('content-type')) ?? contentType,
    conversion,
  );
  const defaults = definedFields({
    Accept: header('accept') === undefined ? accept : undefined,
    'Content-Type': header('content-type') === undefined && body !== undefined ? contentType : undefined,
  });
  const headers = [...Object.entries(defaults), ...written].map(([key, value]) => [key, toOptional(value, conversion)]);
  return definedFields({ headers: definedFields(Object.fromEntries(headers)), body, format });
}

/** Conductor sends a body that is text as it stands, whatever its Content-Type. */
function convertBody(
  written: Json | undefined,
  contentType: string,
  conversion: Conversion,
): { body?: Json; format?: string } {
  if (written === undefined) return {};
  const format = formatOf(toLiteral(contentType, 'The Content-Type'));
  if (isLonePlaceholder(written) && format === 'json') {
    const found = toCodeOrQuery(written, conversion);
    return {
      body: `\${${conversion.prepare('body', `\${${found} == null ? null : text(${found})}`)}?}`,
      format: 'text',
    };
  }
  const body = toOptional(written, conversion);
  if (body === undefined) return {};
  if (typeof written === 'string') {
    const hasValues = written.replaceAll('$${', '').includes('${');
    if (format && format !== 'text' && hasValues && !isLonePlaceholder(written))
      conversion.note('Each value in the text of "body" is now escaped for its place, so it cannot add fields.');
    return { body, format: 'text' };
  }
  if (format === 'json') return { body };
  if (format === 'form' && isJsonObject(written)) return { body, format };
  throw new Unconvertible(`A body that is not text cannot be sent as ${contentType}.`);
}

/** Conductor tries a task again after any failure, and its time limits are for one attempt. */
function convertAttempts(
  task: Task,
  readTimeoutMs: number,
  isRead: boolean,
  conversion: Conversion,
): Record<string, Json | undefined> {
  const limits = [readTimeoutMs, task.timeoutMs].filter((limit) => limit > 0);
  const timeout = limits.length > 0 ? formatDuration(Math.min(...limits)) : undefined;
  if (!isRead || task.retry.count === 0) return { timeout };
  const { count, delayMs, doubles } = task.retry;
  if (delayMs > 0 && count > 1 && !doubles) conversion.note('The delay between its attempts now doubles each time.');
  conversion.waitsMs += Math.min(delayMs * 2 ** Math.min(count, 32), OPEN_WAIT_MS);
  const delay = task.retry.delayMs > 0 ? formatDuration(task.retry.delayMs) : undefined;
  return {
    timeout: undefined,
    retry: definedFields({ attempts: task.retry.count + 1, delay, timeout, on: '${response.status >= 400}' }),
  };
}
