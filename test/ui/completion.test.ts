import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { parse } from 'yaml';
import { scratchFolder } from '../support/scratch.ts';
import { startBridge } from '../support/server.ts';
import { button, hasChromium, openEditor, save, shows, tab, textbox } from './support.ts';

const SHOP = `openapi: 3.1.0
info: { title: Shop, version: "1" }
paths:
  /orders:
    get:
      operationId: orders/list
      parameters: [{ name: region, in: query, required: true, schema: { type: string } }]
      responses:
        "200":
          description: The orders
          content: { application/json: { schema: { type: object, properties: { total: { type: integer } } } } }
`;

const STOCK = `syntax = "proto3";
package shop;
message Item { string sku = 1; }
service Stock { rpc Get (Item) returns (Item); }
`;

const SOURCE = `steps:
  - id: orders
    type: http
    target: { connection: shop, operation: orders/list }
    input: { query: { region: x } }
  - id: other
    type: call
    workflow: nowhere
  - { id: stock, type: grpc, target: { connection: stock, method: shop.Stock/Get } }
`;

describe.runIf(hasChromium)('with no test run, the editor', () => {
  it('completes operations, parameters, response fields and configured names, and shows warnings', async () => {
    const folder = scratchFolder({ 'shop.yaml': SHOP, 'stock.proto': STOCK });
    const connections = {
      shop: { baseUrl: 'https://shop.example', openapi: join(folder, 'shop.yaml') },
      stock: { baseUrl: 'grpcs://stock.example', proto: join(folder, 'stock.proto') },
    };
    const config = { connections, vars: { home: 'eu' } };
    const bridge = await startBridge({ config });
    const page = await openEditor(bridge, 'shaped', SOURCE);
    const pick = (name) => page.getByRole('option', { name }).click();
    await shows(page, '1 warning:');

    await button(page, 'Step stock').click();
    await textbox(page, 'target.method').fill('');
    await page.keyboard.type('Get');
    await pick('shop.Stock/Get');

    await button(page, 'Step orders').click();
    await textbox(page, 'target.operation').fill('');
    await page.keyboard.type('ord');
    await pick(/orders\/list.*GET \/orders/);
    await button(page, 'Remove input.query.region').click();
    await button(page, 'Add region (required)').click();
    await page.keyboard.type('${vars.');
    await pick('home');
    await page.keyboard.type('}');

    await tab(page, 'Text').click();
    await textbox(page, 'Definition').press('Control+End');
    await page.keyboard.type('response: { body: "${orders.');
    await pick(/total.*integer/);
    await page.keyboard.type('}" }');
    expect(parse(await save(page, bridge, 'shaped'))).toMatchObject({
      steps: [
        { target: { operation: 'orders/list' }, input: { query: { region: '${vars.home}' } } },
        {},
        { target: { method: 'shop.Stock/Get' } },
      ],
      response: { body: '${orders.total}' },
    });
  });
});
