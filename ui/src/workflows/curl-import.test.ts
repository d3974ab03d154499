import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { SourceDocument } from '../../../src/document/source-document.ts';
import { importCurl } from './curl-import.ts';
import { shellWords } from './shell-words.ts';

const secretsOf = (...given) => importCurl(...given).candidates.flatMap(({ name, isSecret }) => (isSecret ? name : []));
const stepOf = (command) => new SourceDocument(importCurl(command, 'w').source).value.steps[0];

describe('shell words', () => {
  it('reads back any words that are quoted for a shell', () => {
    const styles = [
      (word) => `'${word.replaceAll("'", "'\\''")}'`,
      (word) => `"${word.replace(/["\\$`]/g, '\\$&')}"`,
      (word) => `$'${word.replace(/['\\]/g, '\\$&').replaceAll('\n', '\\n')}'`,
    ];
    const word = fc.tuple(fc.stringMatching(/^[ -~\né]{0,12}$/), fc.constantFrom(...styles));
    const property = fc.property(fc.array(word), fc.constantFrom(' ', ' \\\n  ', ' \\\r\n'), (words, gap) => {
      expect(shellWords(words.map(([text, quote]) => quote(text)).join(gap))).toEqual(words.map(([text]) => text));
    });
    fc.assert(property, { seed: 7 });
  });

  it('stops at a pipe', () => {
    expect(shellWords('curl a.test | jq .')).toEqual(['curl', 'a.test']);
  });
});

describe('a curl command', () => {
  it('gives its method, URL, query, headers and timeout', () => {
    expect(stepOf(`curl -sSL -XPUT 'https://a.test/x?tag=a&tag=b%20c#top' -H 'Accept: text/csv' -m 2.5`)).toEqual({
      id: 'send',
      type: 'http',
      target: { method: 'PUT', url: 'https://a.test/x' },
      input: { query: { tag: ['a', 'b c'] }, headers: { Accept: 'text/csv' } },
      timeout: '2.5s',
    });
  });

  it('keeps the digits of a JSON body', () => {
    const { source } = importCurl(`curl a.test --json '{"id":9007199254740993,"sum":10.50,"zip":"00501"}'`);
    expect(source).toMatch(/method: POST.*id: 9007199254740993\n\s+sum: 10.50\n\s+zip: "00501"/s);
  });

  it('sends data as a form, or with -G as the query', () => {
    const data = `-d a=1 --data-urlencode 'q=x&y'`;
    expect(stepOf(`curl a.test ${data}`).input).toMatchObject({ format: 'form', body: { a: '1', q: 'x&y' } });
    expect(stepOf(`curl -G a.test ${data}`)).toMatchObject({
      target: { method: 'GET' },
      input: { query: { q: 'x&y' } },
    });
  });

  it('sends a form with a repeated key as text, since a list would be numbered', () => {
    expect(stepOf('curl a.test -d a=1 -d a=2').input).toMatchObject({ format: 'text', body: 'a=1&a=2' });
  });

  it('makes an input of each file in a form', () => {
    expect(stepOf(`curl a.test -F 'doc[]=@a.png;type=image/png' --form 'doc[]=@"/b,c.pdf"' -F id=7`).input).toEqual({
      format: 'multipart',
      body: { 'doc[]': ['${context.doc}', '${context.doc1}'], id: '7' },
    });
  });

  it('keeps text that looks like a reference as text', () => {
    expect(stepOf(`curl a.test --json '["\${x}","$.y"]'`).input.body).toEqual(['$${x}', '$$.y']);
  });

  it('turns shell variables into inputs and secrets', () => {
    const step = stepOf('curl "https://a.test/users/$USER_ID" -H "X-Team: ${TEAM_TOKEN}"');
    expect(step.target.url).toBe('https://a.test/users/${context.USER_ID}');
    expect(step.input.headers['X-Team']).toBe('${secrets.w_a_test_team_token}');
  });

  it.each([
    ['wget a.test', 'must start with curl'],
    ['curl -s', 'one URL'],
    [`curl 'a.test`, 'never closed'],
    ["curl a.test -F 'note=<a.txt'", 'plain text or one @file'],
    ['curl a.test -F a=1 -d b=2', 'not both'],
    ['curl -k a.test', '-k has no counterpart'],
    ['curl a.test -d @body.json', 'from a file'],
    ['curl a.test?a=1&b=2', 'Put quotes around'],
    ['curl a.test -H "X-Id: $(uuidgen)"', 'runs another'],
    ['curl a.test/`whoami`', 'runs another'],
    ['curl a.test -H', 'needs a value'],
    ["curl 'a.test/users/{id}'", 'several URLs'],
    ["curl a.test -d $'\\xe9'", 'not UTF-8'],
    ['curl a.test -b jar.txt', 'from a file'],
    ['curl "a.test/${ID:-1}"', 'works a value out'],
    ['curl ^"https://a.test^"', 'Windows'],
  ])('refuses %s', (command, reason) => {
    expect(() => importCurl(command, 'w')).toThrow(reason);
  });
});

describe('credentials', () => {
  it.each([
    `a.test -H 'Authorization: Bearer SECRET'`,
    `a.test -H 'X-Api-Key: SECRET'`,
    `a.test -H 'PRIVATE-TOKEN: SECRET'`,
    `a.test -H 'Ocp-Apim-Subscription-Key: SECRET'`,
    `a.test -H 'X-Other: ghp_0123456789SECRET'`,
    'a.test -u ada:SECRET',
    'a.test --oauth2-bearer SECRET',
    'a.test -b sid=SECRET',
    'https://ada:SECRET@a.test/',
    `'a.test?access_token=SECRET'`,
    `'a.test?accesstoken=SECRET'`,
    'https://hooks.slack.com/services/T01/B01/SECRET',
    'a.test -d client_secret=SECRET',
    'a.test -F password=SECRET',
    'a.test -d a=1 -d a=2 -d token=SECRET',
    `a.test --json '{"user":{"password":"SECRET"}}'`,
    `a.test --json '{"credentials":{"pin":"SECRET"}}'`,
    `a.test -H 'Content-Type: text/plain' -d '{"apiKey": "SECRET"}'`,
    `a.test -H 'Content-Type: text/xml' -d '<a><w:Password Type="t">SECRET</w:Password></a>'`,
  ])('are left out of curl %s, and named', (words) => {
    const { source } = importCurl(`curl ${words}`, 'w');
    const secrets = secretsOf(`curl ${words}`, 'w');
    expect(source).not.toContain('SECRET');
    expect(secrets).toHaveLength(1);
    expect(source).toContain(`\${secrets.${secrets[0]}}`);
  });

  it('get a name each, which no import for another host or workflow has', () => {
    const command = `curl 'a.test?token=one' -d token=two`;
    expect(secretsOf(command, 'w')).toEqual(['w_a_test_token', 'w_a_test_token_2']);
    const names = [secretsOf(command, 'w'), secretsOf(command, 'v'), secretsOf(command.replace('a.', 'b.'), 'w')];
    expect(new Set(names.flat()).size).toBe(6);
  });

  it.each([
    `-H 'Authorization: Bearer SECRET/0123' -e 'https://a.test/?back=SECRET%2F0123' --json '{"note":"was SECRET/0123"}'`,
    `-e 'https://a.test/SECRET0123456789' -b 'lang=en; sid=SECRET0123456789'`,
    `-e 'https://a.test/?access_token=SECRET'`,
    '-u ada:SECRET -d again=SECRET',
  ])('are left out wherever else they stand in %s', (words) => {
    expect(importCurl(`curl a.test ${words}`, 'w').source).not.toContain('SECRET');
  });

  it('are told apart from ordinary fields, and the author has the last word', () => {
    const command = `curl 'a.test?pageToken=2&author=ada&key=colour&session=morning&token=ETH' -H 'Idempotency-Key: 7'`;
    expect(secretsOf(command, 'w')).toEqual(['w_a_test_token']);
    const { source } = importCurl(command, 'w', { token: false, key: true });
    expect(source).toMatch(/key: \$\{secrets.w_a_test_key}\s+session: morning\s+token: ETH/);
    expect(secretsOf('curl a.test?key=0a1b2c3d4e5f6071', 'w')).toEqual(['w_a_test_key']);
  });
});
