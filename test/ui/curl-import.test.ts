import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { promisify } from 'node:util';
import { describe, expect, it } from 'vitest';
import { importCurl } from '../../ui/src/workflows/curl-import.ts';
import { mockUpstream } from '../support/mock-upstream.ts';
import { requires } from '../support/requires.ts';
import { startBridge } from '../support/server.ts';

const JSON_TYPE = `-H 'Content-Type: application/json'`;

/** `§` is the server's address. */
const COMMANDS = [
  String.raw`'§/a?filter\[status\]=open&ids\[\]=1'`,
  `-g '§/a?filter[status]=open'`,
  `'§/service?wsdl'`,
  `'§/caf%E9?name=%E9&b=%2f'`,
  `'§/a?x=1;y=2&q=a+b&list=1,2&x=3&&empty='`,
  `'§/a?tag=a&tag=b%20c&2=x&1=y#top'`,
  `'§/a/./b/../c?'`,
  String.raw`§/a --data-raw $'Thanks\041 \xc3\xa9 \u0021 \q \'\\'`,
  `§/a -d '{"a":1}'`,
  `§/a -d a=1 -d 'b=x+y' -d 'c[d]=%E9' -d a=2`,
  `§/a -d a=1 --data-urlencode "q=it's (x & y)*é"`,
  `-G '§/a?z=1' -d a=1 -d b=2`,
  `§/a --json '{"id":9007199254740993,' --json '"sum":10.50,"price":"\${x}","path":"$.y"}'`,
  String.raw`§/a ${JSON_TYPE} -d '{"2":"\u00e9","1":1,"1":2}'`,
  `§/a ${JSON_TYPE} -d '"text"'`,
  `-X PUT §/a -H 'Content-Type: text/xml' -d '<a b="1">$\${c} &amp; <Password>p&amp;ssword</Password></a>'`,
  `§/a -A mine -H 'User-Agent: other' -H 'X-A: 1' -H 'x-a: 2' -H 'X-Empty;' -H 'X-Name: é' -b a=1 -b b=2`,
  `§/a -u 'ada:pässword' -e 'https://a.test/?access_token=abc%2Fdef' --json '{"pwd":4711}'`,
  `'§/a?api_key=abc%2Fdef012&wsdl' -H 'Authorization: Bearer abc/def012' -d 'again=abc%2Fdef012&a[0]=1'`,
  `§/a -H 'X-Token: abcdef012' --json '["$abcdef012"]'`,
  `§/a -H 'Content-Type: application/x-ndjson' --data-binary '{"a":1}'`,
  `§/a -X GET -d a=1`,
  String.raw`§/a -F 'a= é ' -F a=2 --form 'b[c]="x;\"y"' --form-string 'd=@e;f' -F password=hunter2 -F g=`,
];

describe.runIf(requires(existsSync('/usr/bin/curl'), 'curl'))('an imported curl command', () => {
  it('sends what curl sends', async () => {
    const upstream = await mockUpstream({ '*': {} });
    const commands = COMMANDS.map((words) => `curl ${words.replace('§', upstream.url)}`);
    const imports = commands.map((command, index) => importCurl(command, `w${index}`));
    const secrets = Object.fromEntries(
      imports.flatMap(({ candidates }) => candidates.map(({ name, value }) => [name, value])),
    );
    const bridge = await startBridge({ config: { secrets } });
    const env = { PATH: process.env.PATH, LC_ALL: 'C.UTF-8' };

    for (const [index, command] of commands.entries()) {
      await promisify(execFile)('bash', ['-c', command], { env });
      await bridge.put(`w${index}`, imports[index].source);
      expect((await bridge.execute(`w${index}`)).text, command).toBe('{}');
      const [byCurl, byWorkflow] = upstream.calls.splice(0).map(({ method, url, headers, text }) => {
        const { connection: _, 'accept-encoding': __, ...chosen } = headers;
        const boundary = /boundary=(.+)/.exec(headers['content-type'])?.[1];
        if (boundary) Object.assign(chosen, { 'content-type': 'multipart', 'content-length': undefined });
        const body = boundary ? text.replaceAll(boundary, '') : text;
        const isOwn = ([, value]) => !/^(curl\/.*|api-bridge|\*\/\*)$/.test(value);
        return { method, url, body, headers: Object.fromEntries(Object.entries(chosen).filter(isOwn)) };
      });
      expect.soft(byWorkflow, command).toEqual(byCurl);
    }
  });
});
