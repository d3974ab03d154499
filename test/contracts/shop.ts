import { join } from 'node:path';
import { knownNames } from '../../src/config/load.ts';
import { limitsSchema } from '../../src/engine/limits.ts';
import { Reviews, withDrafts } from '../../src/registry/reviews.ts';
import { createCompiler } from '../../src/service/create-compiler.ts';
import { scratchFolder } from '../support/scratch.ts';

export const [text, number] = [{ type: 'string' }, { type: 'number' }];
export const object = (properties, required = Object.keys(properties)) => ({ type: 'object', properties, required });
export const list = (items) => ({ type: 'array', items });
export const json = (schema) => ({ description: '', content: { 'application/json': { schema } } });
export const ref = (name) => ({ $ref: `#/components/schemas/${name}` });
export const gives = (schema, more) => ({ responses: { 200: json(schema) }, ...more });
export const openApi = (paths, schemas = {}) => ({ openapi: '3.0.3', paths, components: { schemas } });
const parameter = (name, place, required = true, schema = text) => ({ name, in: place, required, schema });

export const SHOP = {
  servers: [{ url: 'https://shop.example.com/v1' }],
  ...openApi(
    {
      '/customers/{id}': {
        parameters: [parameter('id', 'path')],
        get: {
          operationId: 'getCustomer',
          responses: {
            200: json(ref('Customer')),
            404: json(object({ reason: text })),
            default: json(object({ oops: text })),
          },
        },
      },
      '/customers/{id}/notes': { get: gives(list(text)) },
      '/orders': {
        get: gives(list(ref('Order')), {
          parameters: [parameter('customer', 'query'), parameter('status', 'query', false)],
        }),
        post: gives(ref('Order'), {
          operationId: 'placeOrder',
          parameters: [parameter('Idempotency-Key', 'header'), parameter('X-Shop', 'header')],
          requestBody: {
            required: true,
            ...json(
              object({ id: { ...text, readOnly: true }, lines: list(object({ sku: text })), coupon: text }, [
                'id',
                'lines',
              ]),
            ),
          },
        }),
      },
      '/pages': {
        get: gives(object({ orders: list(ref('Order')), next: text }), { parameters: [parameter('after', 'query')] }),
      },
      '/files/{file.path}': { get: gives(object({ size: number }), { operationId: 'getFile' }) },
      '/pets': { get: gives({ oneOf: [{ allOf: [ref('Named'), object({ barks: text })] }, object({ purrs: text })] }) },
      '/odd': { get: gives({ allOf: [ref('Named'), { $ref: 'https://schemas.invalid/more.json' }] }) },
      '/circle': { get: gives(ref('Circle')) },
    },
    {
      Customer: object(
        {
          id: text,
          email: text,
          nick: { ...text, nullable: true },
          extra: { type: 'object' },
          referrer: ref('Customer'),
        },
        ['id', 'email', 'nick'],
      ),
      Order: object({ id: text, total: number }),
      Named: object({ name: text }),
      Circle: { allOf: [ref('Circle'), ref('Named')] },
    },
  ),
};

export const documentFile = (document) => join(scratchFolder({ 'api.json': JSON.stringify(document) }), 'api.json');
export const shop = (id, url, more, target) => ({
  id,
  type: 'http',
  target: { connection: 'shop', url, ...target },
  ...more,
});
export const transform = (id, value, more) => ({ id, type: 'transform', value, ...more });

/** Reviews a definition beside `others`, with a connection `shop`. */
export function review(definition, { others = {}, document = SHOP, connection } = {}) {
  const settings = { baseUrl: 'http://127.0.0.1:1', openapi: documentFile(document), ...connection };
  const compiler = createCompiler(knownNames({ connections: { shop: settings } }), limitsSchema.parse({}));
  const texts = new Map(Object.entries(others).map(([name, other]) => [name, JSON.stringify(other)]));
  const sources = withDrafts({ find: () => undefined, names: () => [] }, texts);
  const written = Array.isArray(definition) ? { steps: definition } : definition;
  return new Reviews(compiler, sources).review(JSON.stringify(written), 'main');
}

/** Each finding as `code: message`. */
export const found = (...given) => review(...given).findings.map(({ code, message }) => `${code}: ${message}`);
