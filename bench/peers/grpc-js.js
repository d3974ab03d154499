// One gRPC call behind a JSON route, by hand: node:http and a grpc-js client, with a deadline.
import { createServer } from 'node:http';
import { join } from 'node:path';
import { credentials, loadPackageDefinition } from '@grpc/grpc-js';
import { loadSync } from '@grpc/proto-loader';

const [port, upstream] = process.argv.slice(2);
const definition = loadSync(join(import.meta.dirname, '../support/stock.proto'), { longs: String, defaults: true });
const stock = new (loadPackageDefinition(definition).shop.v1.Stock)(upstream, credentials.createInsecure());

createServer((request, response) => {
  stock.Get({ sku: request.url.slice('/stock/'.length) }, { deadline: Date.now() + 30_000 }, (error, level) => {
    response.writeHead(error ? 502 : 200, { 'content-type': 'application/json' }).end(JSON.stringify(level ?? {}));
  });
}).listen(Number(port), '127.0.0.1');
