import { describe, expect, it } from 'vitest';
import { hang, mockUpstream, respond } from '../support/mock-upstream.ts';
import { bridgePerTest, button, hasChromium, openEditor, shows, tab, textbox } from './support.ts';

const MARKUP = '<img src=x onerror="document.title=1"><b>bold</b>';

describe.runIf(hasChromium)('a test run', () => {
  const bridge = bridgePerTest({
    config: { secrets: { token: 'a-very-secret-token' }, tenants: { north: { values: { language: 'de' } } } },
  });
  const row = (page, id) => page.getByRole('region', { name: 'Waterfall' }).getByRole('button', { name: id });

  it('opens each attempt and page, masks credentials, and gives references', async () => {
    const upstream = await mockUpstream({
      '/flaky': (_, count) => (count === 1 ? respond(503, 'busy') : { 'a.b': [{ city: 'Oslo' }] }),
      '/list': ({ query }) => (query.page < 3 ? [Number(query.page)] : []),
    });
    const steps = [
      {
        id: 'flaky',
        type: 'http',
        target: { url: `${upstream.url}/flaky` },
        input: { headers: { 'X-Token': '${secrets.token}' } },
        output: { saveas: 'place' },
        retry: { attempts: 2, delay: '1ms' },
      },
      { id: 'list', type: 'http', target: { url: `${upstream.url}/list` }, paginate: { type: 'page', param: 'page' } },
    ];
    const page = await openEditor(bridge, 'inspected', JSON.stringify({ steps }));
    await button(page, 'Run test').click();
    await shows(row(page, 'list'), /3 pages/);
    await row(page, /flaky.*2 attempts/).click();

    const details = page.getByRole('region', { name: 'Details of flaky' });
    await button(details, 'city: "Oslo"').click();
    await shows(details, '${place["a.b"][0].city}');
    await expect.poll(() => page.evaluate('navigator.clipboard.readText()')).toBe('${place["a.b"][0].city}');

    await tab(details, /^Calls/).click();
    await button(details, /503/).click();
    await shows(details, /busy.*no reference reads it/s);
    await tab(details, 'Request').click();
    await shows(details, /x-token\s*\[masked\]/i);
    expect(await page.content()).not.toContain('a-very-secret-token');
  });

  it('asks before real writes, sends typed values unchanged, and then replays them with no write', async () => {
    const upstream = await mockUpstream({ '/charges': { receipt: 'r-1' } });
    const target = { method: 'POST', url: `${upstream.url}/charges` };
    const input = { body: { account: '${context.account}', zip: '${context.zip}' } };
    const page = await openEditor(
      bridge,
      'writer',
      JSON.stringify({ steps: [{ id: 'charge', type: 'http', target, input }] }),
    );
    await shows(page, 'This test sends real writes: charge');
    await textbox(page, 'account').fill('9007199254740993');
    await textbox(page, 'zip').fill('00501');
    await button(page, 'Run test').click();
    await button(page, 'Go back').click();
    await button(page, 'Run test').click();
    await button(page, 'Send real writes').click();
    await shows(page.getByRole('region', { name: 'Reply' }), /r-1/);

    await tab(page, 'Canned replies').click();
    await button(page, 'Edit replies').click();
    const replies = textbox(page, 'Canned replies');
    await replies.fill((await replies.locator('.cm-line').allTextContents()).join('\n').replace('r-1', 'r-2'));
    await button(page, 'Done').click();
    await textbox(page, 'zip').fill('10001');
    await button(page, 'Run test').click();
    await shows(page.getByRole('region', { name: 'Reply' }), 'receipt: "r-2"');
    expect(upstream.calls.map((call) => call.text)).toEqual(['{"account":9007199254740993,"zip":"00501"}']);
  });

  it('keeps its recording, offers a missing reply, stops a run, and shows no old result', async () => {
    const upstream = await mockUpstream({ '/a': (_, count) => (count < 3 ? { count } : hang()) });
    const steps = [{ id: 'a', type: 'http', target: { url: `${upstream.url}/\${context.path}` } }];
    const page = await openEditor(bridge, 'kept', JSON.stringify({ steps }));
    const reply = page.getByRole('region', { name: 'Reply' });
    const run = async (mode, path, text) => {
      await tab(page, mode).click();
      await textbox(page, 'path').fill(path);
      const answered = page.waitForResponse('**/api/test-runs');
      await button(page, 'Run test').click();
      await answered;
      await shows(reply, text);
    };
    await run('Real calls', 'a', 'count: 1');
    await run('Canned replies', 'a', 'count: 1');
    await run('Real calls', 'a', 'count: 2');
    await run('Canned replies', 'b', `No canned reply matches GET ${upstream.url}/b`);
    await button(page, 'Add to the replies').click();
    await button(page, 'Done').click();
    await page.reload();
    await run('Canned replies', 'b', '{}');
    await run('Canned replies', 'a', 'count: 2');

    expect(await page.getByText('edited since this run').count()).toBe(0);
    await textbox(page, 'description').fill('Changed');
    await shows(page, 'edited since this run');

    await page.context().setOffline(true);
    await button(page, 'Run test').click();
    await shows(page, /no result\s+The bridge cannot be reached/);
    expect(await reply.count()).toBe(0);
    await page.context().setOffline(false);

    await tab(page, 'Real calls').click();
    await button(page, 'Run test').click();
    await expect.poll(() => upstream.calls.length, { timeout: 20_000 }).toBe(3);
    await button(page, 'Stop').click();
    await shows(page, 'You stopped it.');
    await expect.poll(() => upstream.calls[2].aborted, { timeout: 20_000 }).toBe(true);
  });

  it('takes a file, a tenant and claims, and offers a missing signal', async () => {
    const source = `access: internal
steps:
  - { id: noted, type: state, action: put, key: seen, value: 1 }
  - { id: approval, type: await, key: "approval:\${context.order}", timeout: 2d }
response:
  body: ["\${base64(context.scan)}", "\${tenant.values.language}", "\${caller.claims.sub}", "\${approval}"]
`;
    const page = await openEditor(bridge, 'filed', source);
    await textbox(page, 'order').fill('A-7');
    await shows(page, /real writes: approval\n/);
    await tab(page, 'Canned replies').click();
    await textbox(page, 'Tenant').fill('north');
    await textbox(page, 'Claims').fill('{"sub": "ada"}');
    const chooser = page.waitForEvent('filechooser');
    await button(page, 'Send a file as scan').click();
    await (await chooser).setFiles({ name: 'a.png', mimeType: 'image/png', buffer: Buffer.from([0xff, 0, 0xfe]) });
    await shows(page, 'a.png');
    await button(page, 'Run test').click();
    await shows(page, 'No canned reply matches the signal approval:A-7.');
    await button(page, 'Add to the replies').click();
    await button(page, 'Done').click();
    await button(page, 'Run test').click();
    await shows(page.getByRole('region', { name: 'Reply' }), /"\/wD\+".*"de".*"ada"/s);
  });

  it('shows markup in definitions and payloads as text', async () => {
    const upstream = await mockUpstream({ '/page': respond(200, MARKUP, { 'content-type': 'text/html' }) });
    const steps = [
      { id: 'note', type: 'transform', value: MARKUP },
      { id: 'fetch', type: 'http', target: { url: `${upstream.url}/page` } },
    ];
    const page = await openEditor(bridge, 'markup', JSON.stringify({ description: MARKUP, steps }));
    const showsAsText = async (place) => {
      await shows(place, MARKUP);
      expect(await page.locator('main img, main b').count()).toBe(0);
    };
    await button(page, 'Run test').click();
    await showsAsText(page.getByRole('region', { name: 'Reply' }));
    await showsAsText(page.getByRole('application'));
    await page.getByRole('link', { name: 'Workflows' }).first().click();
    await showsAsText(page.getByRole('table'));
  });
});
