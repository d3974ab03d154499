import { expect, test } from 'vitest';
import { decodeBody } from '../../src/data/decode-body.ts';
import { cli } from '../support/cli.ts';
import { scratchFolder } from '../support/scratch.ts';

const files = {
  'w.yaml': 'steps: []\nresponse: { body: 1 }',
  'w.test.yaml': `cases:
  - { name: Gives one, expect: { body: 1 } }
  - { name: "<two> & \\"more\\" \\u0001", expect: { body: "]]>" } }`,
};

test('the JUnit report has each case, and a file that cannot be run', async () => {
  const cwd = scratchFolder({ ...files, 'orphan.test.yaml': 'cases: [{ name: a }]' });
  const { code, stdout } = await cli(['test', '.', '--reporter', 'junit'], { cwd });
  const { testsuites } = await decodeBody(Buffer.from(stdout), { format: 'xml', nesting: 20, maxBytes: 1e6 });
  expect(code).toBe(1);
  expect(testsuites).toMatchObject({ '@tests': '3', '@failures': '1', '@errors': '1' });
  const [orphan, suite] = testsuites.testsuite;
  expect(orphan.testcase.error['@message']).toContain('there is no orphan.yaml');
  expect(suite.testcase.map((each) => [each['@name'], each.failure?.['#text']])).toEqual([
    ['Gives one', undefined],
    ['<two> & "more" \uFFFD', expect.stringMatching(/^w\.test\.yaml:3:.*\]\]>/s)],
  ]);
});

test('--name picks cases, and fails if it picks none', async () => {
  const cwd = scratchFolder(files);
  const [some, none] = await Promise.all(['gives', 'three'].map((name) => cli(['test', '.', '--name', name], { cwd })));
  expect(some).toMatchObject({ code: 0, stdout: 'w.test.yaml\n  ✓ Gives one\n\n1 passed, 0 failed.\n' });
  expect(none).toMatchObject({ code: 1, stderr: 'No case has "three" in its name.\n' });
});
