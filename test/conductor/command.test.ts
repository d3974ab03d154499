import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { cli } from '../support/cli.ts';
import { scratchFolder } from '../support/scratch.ts';
import { task } from './support.ts';

const workflow = (name, type = 'NOOP') => ({ name, tasks: [task('only', type)] });
const importIn = (cwd, ...more) => cli(['import', 'conductor', 'in.json', ...more], { cwd });

test('one definition goes to stdout with every digit, and its notes to stderr', async () => {
  const text =
    '{"name": "w",\r\n\t"tasks": [{"name": "pay", "taskReferenceName": "pay", "retryCount": 1, "inputParameters": {"id": 9007199254740993}}]}';
  const { code, stdout, stderr } = await importIn(
    scratchFolder({ 'in.json': Buffer.from(`\ufeff${text}`, 'utf16le') }),
  );
  expect([code, JSON.parse(stdout).steps[0].type]).toEqual([0, 'task']);
  expect(stdout).toContain('"id": 9007199254740993');
  expect(stderr).toContain('note: w, task pay: "retryCount" is dropped');
});

test('a list is written as far as it can be, and nothing else is touched', async () => {
  const list = [workflow('good'), workflow('manual', 'DYNAMIC'), workflow('../outside'), workflow('edited')];
  const cwd = scratchFolder({ 'in.json': JSON.stringify(list), 'out/edited.json': 'mine' });
  const { code, stdout, stderr } = await importIn(cwd, '--out', 'out');
  expect([code, stdout]).toEqual([1, 'Wrote 1 of 4 definitions to out.\n']);
  expect(stderr).toMatch(
    /refused: manual, task only: .*DYNAMIC.*\nrefused: \.\.\/outside: .*name.*\nrefused: edited: .*holds something else/,
  );
  expect([readdirSync(cwd), readdirSync(join(cwd, 'out'))]).toEqual([
    ['in.json', 'out'],
    ['edited.json', 'good.json'],
  ]);
  expect(readFileSync(join(cwd, 'out/edited.json'), 'utf8')).toBe('mine');
  expect((await cli(['check', 'out/good.json'], { cwd })).code).toBe(0);
});

test.each([
  [JSON.stringify([workflow('a'), workflow('b')]), 2, '--out'],
  ['{"name": "w",\n "tasks": [}', 1, 'in.json:2:'],
  ['', 1, 'no definition'],
])('%j is an error', async (content, exitCode, message) => {
  expect(await importIn(scratchFolder({ 'in.json': content }))).toEqual({
    code: exitCode,
    stdout: '',
    stderr: expect.stringContaining(message),
  });
});
