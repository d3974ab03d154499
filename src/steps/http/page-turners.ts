import LinkHeader from 'http-link-header';
import { describeType, getOwn, isJsonObject, type Json, type JsonObject, scalarText, setOwn } from '../../data/json.ts';
import { stringifyJson } from '../../data/json-text.ts';
import { findFault, headerPlace } from '../../engine/message/text-fields.ts';
import type { StepCompiler } from '../../engine/step-kind.ts';
import { Failure } from '../../failure/failure.ts';
import type { Scope, Value } from '../../values/value.ts';
import { aWholeNumber, checkVariant, type Expectation, optionalValue } from '../field-values.ts';
import type { HttpFields } from './fields.ts';
import type { HttpRequest, RequestMaker } from './request.ts';
import type { HttpResponse } from './response.ts';
import { queryValuePlace, replaceQuery } from './url-text.ts';

export type Paging = NonNullable<HttpFields['paginate']>;

/** The request for a page. No two pages of one read may have the same `mark`. */
export interface PageRequest {
  readonly request: HttpRequest;
  readonly mark: string;
  /** Its cursor, offset, number or URL. */
  readonly position: Json;
}

/** Walks one read from page to page. */
export interface PageTurner {
  readonly first: PageRequest;
  /** Goes to the page at a `position` that an earlier read had reached. */
  resumeAt(position: Json): PageRequest;
  /** Undefined at the end. `scope` has `response`. */
  next(response: HttpResponse, itemCount: number, scope: Scope): PageRequest | undefined;
}

const VARIANTS = {
  cursor: { needs: ['next', 'param'], takes: ['in', 'start'] },
  offset: { needs: ['param'], takes: ['in', 'start', 'step'] },
  page: { needs: ['param'], takes: ['in', 'start'] },
  link: { needs: [], takes: ['next'] },
} as const;

const aCursor: Expectation<Json> = {
  description: 'a cursor, or null for none',
  read: (result) => (typeof result === 'boolean' ? undefined : result),
};

export function compilePageTurner(
  paging: Paging,
  requests: RequestMaker,
  compiler: StepCompiler,
): (request: HttpRequest, scope: Scope) => PageTurner {
  const { type, next, param = '' } = paging;
  const given = { next, param: paging.param, in: paging.in, start: paging.start, step: paging.step };
  checkVariant(given, { name: `Paging by ${type}`, ...VARIANTS[type] }, ['paginate'], compiler);
  const fault = paging.in === 'header' && headerPlace.keyFault?.(param);
  if (fault) compiler.report({ code: 'invalid_value', path: ['paginate', 'param'], message: `"param" ${fault}.` });
  const startOf = optionalValue(
    type === 'cursor' ? undefined : paging.start,
    aWholeNumber,
    ['paginate', 'start'],
    compiler,
  );
  const firstCursorOf = optionalValue(
    type === 'cursor' ? paging.start : undefined,
    aCursor,
    ['paginate', 'start'],
    compiler,
  );
  const strideOf = optionalValue(paging.step, aWholeNumber, ['paginate', 'step'], compiler);

  const at = (request: HttpRequest, position: Json, source = next): PageRequest => {
    const mark = String(position);
    const refusal = findFault(position, paging.in === 'header' ? headerPlace : queryValuePlace);
    if (refusal && paging.in !== 'body') throw (source as Value).refuse(refusal);
    if (paging.in === 'header')
      return { mark, position, request: { ...request, headers: { ...request.headers, [param.toLowerCase()]: mark } } };
    if (paging.in !== 'body')
      return { mark, position, request: { ...request, path: replaceQuery(request.path, { [param]: mark }) } };
    return {
      position,
      mark: scalarText(position) ?? stringifyJson(position),
      request: requests.withContent(request, withField(request.content, param.split('.'), position)),
    };
  };

  return (request, scope) => {
    if (type === 'link') {
      return {
        first: toPage(request),
        resumeAt: (url) => toPage(requests.toLink(request, String(url))),
        next: (response, _, over) => nextByLink(response, next, over, requests),
      };
    }
    if (type === 'cursor') {
      const start = firstCursorOf(scope) ?? '';
      const bare = paging.in === 'body' ? requests.withContent(request, request.content ?? {}) : request;
      return {
        first: start === '' ? { request: bare, mark: '', position: null } : at(request, start, paging.start),
        resumeAt: (cursor) => at(request, cursor),
        next(_response, _count, over) {
          const cursor = next?.evaluate(over) ?? '';
          if (typeof cursor === 'boolean')
            throw (next as Value).refuse('is a boolean, not a cursor; test it with "while"');
          return cursor === '' ? undefined : at(request, cursor);
        },
      };
    }
    let position = startOf(scope) ?? (type === 'page' ? 1 : 0);
    const stride = type === 'page' ? 1 : strideOf(scope);
    return {
      first: at(request, position),
      resumeAt(reached) {
        position = Number(reached);
        return at(request, position);
      },
      next(_response, itemCount) {
        position += stride ?? itemCount;
        return itemCount === 0 && !paging.while ? undefined : at(request, position);
      },
    };
  };
}

function toPage(request: HttpRequest): PageRequest {
  const url = request.origin + request.path;
  return { request, mark: url, position: url };
}

function nextByLink(
  response: HttpResponse,
  next: Value | undefined,
  scope: Scope,
  requests: RequestMaker,
): PageRequest | undefined {
  const link = (next ? next.evaluate(scope) : linkFromHeader(response.header('link'))) ?? '';
  if (typeof link !== 'string') throw (next as Value).refuse(`is ${describeType(link)}, not a URL`);
  return link === '' ? undefined : toPage(requests.toLink(response.request, link));
}

function linkFromHeader(header: string | undefined): string | undefined {
  try {
    // Single quotes are not valid here, but they must not make a next page look like the end.
    return LinkHeader.parse(header ?? '').refs.find(({ rel }) => /^'?next'?$/i.test(rel))?.uri;
  } catch {
    throw new Failure('incomplete_read', "The upstream's Link header cannot be read, so there may be more pages.");
  }
}

function withField(content: Json | undefined, [key, ...below]: string[], value: Json): Json {
  if (key === undefined) return value;
  if (content !== undefined && content !== null && !isJsonObject(content)) {
    throw new Failure(
      'unusable_value',
      `paginate.param leads into ${describeType(content)} in the body, where an object is needed.`,
    );
  }
  const copy: JsonObject = { ...content };
  setOwn(copy, key, withField(getOwn(copy, key), below, value));
  return copy;
}
