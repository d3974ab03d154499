import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { createBridge } from '../../src/index.ts';
import { hasRabbit, rabbitRig } from '../brokers/rigs/rabbitmq.ts';
import { cli } from '../support/cli.ts';
import { mockUpstream } from '../support/mock-upstream.ts';
import { requires } from '../support/requires.ts';
import { scratchFolder } from '../support/scratch.ts';
import { eventually, startBridge } from '../support/server.ts';
import { get, post, transform } from '../support/steps.ts';
import { MIB, noise, PDF, sends, sha, typed } from './support.ts';

const BIG = noise(2 * MIB);

function folderWith(files) {
  const cwd = scratchFolder();
  for (const [name, content] of Object.entries(files)) writeFileSync(join(cwd, name), content);
  return { cwd };
}

test('the library takes a form, a file or bytes, and gives a large file whole', async () => {
  const upstream = await mockUpstream({ '/big': typed('image/png', BIG) });
  const bridge = await createBridge();
  onTestFinished(() => bridge.close());
  await bridge.register('big', { steps: [get('x', `${upstream.url}/big`)] });
  await bridge.register('name', { steps: [transform('x', '${request.body.?scan.orValue(request.body).name}')] });
  const form = new FormData();
  form.append('scan', new File([PDF], 'a.pdf'));
  const nameIn = async (input) => (await bridge.execute('name', input)).json();
  expect([await nameIn(form), await nameIn(new File([PDF], 'ü.pdf')), await nameIn(PDF)]).toEqual([
    'a.pdf',
    'ü.pdf',
    'file',
  ]);
  expect(sha((await bridge.execute('big')).bytes)).toBe(sha(BIG));
});

test('the run command uploads files, and prints a large one', async () => {
  const text = 'line\n'.repeat(MIB);
  const upstream = await mockUpstream({ '/big': typed('text/plain', text) });
  const input = { query: { n: '${context.n}', types: '${context.f.map(f, f.contentType)}' } };
  const definition = { steps: [get('x', `${upstream.url}/big`, { input, output: { format: 'file' } })] };
  const place = folderWith({ 'w.json': JSON.stringify(definition), 'a.pdf': PDF, 'b.csv': 'a\n' });
  const args = ['--upload', 'f=a.pdf;type=application/pdf', '--upload', 'f=b.csv', '--input', '{"n":1}'];
  const { code, stdout, stderr } = await cli(['run', 'w.json', ...args], place);
  expect([code, stderr, sha(stdout)]).toEqual([0, '', sha(text)]);
  expect(upstream.calls[0].url).toBe('/big?n=1&types=application%2Fpdf&types=text%2Fcsv');
});

test('the run command sends a file as the whole body', async () => {
  const upstream = await mockUpstream({ '/in': {} });
  const steps = [post('x', `${upstream.url}/in`, sends('${request.body}', { query: { n: '${request.body.name}' } }))];
  const place = folderWith({ 'w.json': JSON.stringify({ steps }), 'März.pdf': PDF });
  expect(await cli(['run', 'w.json', '--body', 'März.pdf;type=application/pdf'], place)).toMatchObject({ code: 0 });
  expect(upstream.calls).toMatchObject([
    { url: '/in?n=M%C3%A4rz.pdf', bytes: PDF, headers: { 'content-type': 'application/pdf' } },
  ]);
});

test('a test run with files can be saved as a test, which fails when the bytes change', async () => {
  const upstream = await mockUpstream({ '/in': typed('application/pdf', PDF), '/big': typed('image/png', BIG) });
  const bridge = await startBridge();
  const source = (scan) =>
    JSON.stringify({
      steps: [
        post('parts', `${upstream.url}/in`, sends({ scan, meta: { n: 1 } }, { format: 'multipart' })),
        post('whole', `${upstream.url}/in`, sends('${parts}')),
      ],
    });
  const scan = { name: 'a.pdf', contentType: 'application/pdf', base64: PDF.toString('base64') };
  const request = { headers: { 'content-type': 'multipart/form-data' }, body: { scan } };
  const testRun = async (body) => (await bridge.api('POST', '/api/test-runs', { body })).json;
  const { trace, testFile } = await testRun({ source: source('${context.scan}'), request });
  expect(trace.steps[0].inspection.output).toEqual({
    name: 'file',
    contentType: 'application/pdf',
    size: PDF.length,
    sha256: sha(PDF),
  });
  const tried = (value) => cli(['test', '.'], folderWith({ 'w.json': source(value), 'w.test.yaml': testFile }));
  expect(await tried('${context.scan}')).toMatchObject({ code: 0 });
  expect(await tried('${file("other", "a.pdf", "application/pdf")}')).toMatchObject({ code: 1 });

  const steps = [get('big', `${upstream.url}/big`), post('x', `${upstream.url}/in`, sends('${big}'))];
  const large = await testRun({ source: JSON.stringify({ steps, response: { body: '${big}' } }) });
  expect([large.reply.status, large.testFile]).toEqual([200, expect.stringContaining('Only the first')]);
});

test.runIf(requires(hasRabbit, 'RabbitMQ on 127.0.0.1:5672'))('a message can be a file, both ways', async () => {
  const rig = await rabbitRig();
  const [from, deadLetter, to] = [await rig.queue(), await rig.queue(), await rig.queue()];
  const triggers = [{ broker: 'main', from, workflow: 'relay', deadLetter }];
  const bridge = await startBridge({ config: { brokers: { main: rig.config }, triggers } });
  await bridge.put('relay', [{ id: 'send', type: 'publish', broker: 'main', to, body: '${request.body}' }]);
  await rig.send(from, [{ body: PDF, contentType: 'application/pdf' }]);
  await eventually(async () => expect(await rig.channel.checkQueue(to)).toMatchObject({ messageCount: 1 }));
  expect(await rig.channel.get(to)).toMatchObject({ content: PDF, properties: { contentType: 'application/pdf' } });
});
