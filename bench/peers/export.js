// node export.js PORT UPSTREAM: bare streaming parsers, which count the rows of an export as it arrives.
import { once } from 'node:events';
import { createServer, get } from 'node:http';
import { createInterface } from 'node:readline';
import { parse } from 'csv-parse';

async function countRows(file) {
  const [download] = await once(get(`${process.argv[3]}/${file}`), 'response');
  let items = 0;
  if (file.endsWith('.csv')) {
    await once(
      download.pipe(parse({ columns: true })).on('data', () => items++),
      'end',
    );
  } else {
    await once(
      createInterface({ input: download }).on('line', (line) => JSON.parse(line) && items++),
      'close',
    );
  }
  return items;
}

createServer(async (request, response) => {
  const file = new URL(request.url, 'http://peer').searchParams.get('file');
  response.end(JSON.stringify({ items: await countRows(file) }));
}).listen(Number(process.argv[2]), '127.0.0.1');
