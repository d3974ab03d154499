import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { expect, onTestFinished, test } from 'vitest';
import { packageFile } from '../../src/package-files.ts';
import { startBank, transferSteps } from '../support/bank.ts';
import { scratchFolder } from '../support/scratch.ts';
import { overStdio, sdks } from './mcp-clients.ts';

function project(workflows) {
  const folder = scratchFolder();
  mkdirSync(join(folder, 'workflows'));
  writeFileSync(join(folder, 'bridge.yaml'), 'workflows: ./workflows');
  for (const [name, steps] of Object.entries(workflows))
    writeFileSync(join(folder, 'workflows', `${name}.json`), JSON.stringify({ steps }));
  return folder;
}

const echo = [{ id: 'a', type: 'transform', value: '${context}' }];

test('a payment that a kill cut off is made once, when the agent asks the next process', async () => {
  const bank = await startBank();
  const folder = project({ transfer: transferSteps(bank) });
  const args = ['--config', join(folder, 'bridge.yaml')];
  const given = { name: 'ada', amount: 5, idempotencyKey: 'k1' };
  const first = await overStdio(sdks['1.x'], args, scratchFolder());
  expect((await first.list()).map(({ name }) => name)).toEqual(['transfer']);
  const held = bank.hold('debit', 'ada');
  const lost = first.call('transfer', given);
  await held.reached;
  process.kill(first.pid, 'SIGKILL');
  await expect(lost).rejects.toThrow();
  held.release();

  const second = await overStdio(sdks['2.x, negotiating'], args, scratchFolder());
  expect((await second.list()).map(({ name }) => name)).toEqual(['transfer']);
  expect((await second.call('transfer', given)).structuredContent).toEqual({ id: 2 });
  expect(bank.booked('ada')).toEqual(['debit', 'credit']);
  expect(existsSync(join(folder, 'bridge-data'))).toBe(true);
});

test('it keeps digits, answers bad lines, and finishes a payment before it ends with its input', async () => {
  const bank = await startBank();
  const cwd = project({ echo, transfer: transferSteps(bank) });
  const child = spawn(process.execPath, [packageFile('dist/cli/main.js'), 'mcp', 'workflows'], { cwd });
  onTestFinished(() => child.kill('SIGKILL'));
  const lines = createInterface(child.stdout)[Symbol.asyncIterator]();
  const ask = async (line) => child.stdin.write(`${line}\r\n`) && (await lines.next()).value;
  const call = (name, given) =>
    `{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"${name}","arguments":${given}}}`;
  const params = { protocolVersion: '2025-06-18', capabilities: {}, clientInfo: { name: 'test', version: '1' } };
  await ask(JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'initialize', params }));

  expect(JSON.parse(await ask('{"a":')).error.code).toBe(-32700);
  expect(JSON.parse(await ask('{"id":7}'))).toMatchObject({ id: 7, error: { code: -32600 } });
  const given = '{"id":9007199254740993,"name":"Zoë"}';
  expect(await ask(call('echo', given))).toContain(`"structuredContent":${given}`);

  const held = bank.hold('debit', 'ada');
  child.stdin.write(`${call('transfer', '{"name":"ada"}')}\n`);
  await held.reached;
  child.stdin.end(held.release);
  expect(await once(child, 'exit')).toEqual([0, null]);
  expect(bank.booked('ada')).toEqual(['debit', 'credit']);
});
