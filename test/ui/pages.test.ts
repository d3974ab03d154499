import { describe, expect, it } from 'vitest';
import { scratchFolder } from '../support/scratch.ts';
import { startBridge } from '../support/server.ts';
import { bridgePerTest, button, hasChromium, openUi, save, shows, sourceOf, tab, textbox } from './support.ts';

const VIEWER_KEY = 'a-key-that-only-views-things';
const CALLER_KEY = 'a-key-that-only-calls-things';
const keys = [
  { name: 'vera', key: VIEWER_KEY, role: 'viewer' },
  { name: 'carl', key: CALLER_KEY, role: 'caller' },
];

describe.runIf(hasChromium)('the pages', () => {
  const bridge = bridgePerTest({ config: { auth: { keys } } });

  it('open from a sign-in link, which works once', async () => {
    const { hash } = new URL(await bridge.service.access.signInLink(bridge.url));
    const first = await openUi(bridge, { key: null, at: `/${hash}` });
    await shows(first, 'No workflows yet');
    expect(first.url()).not.toContain('ticket');
    await shows((await openUi(bridge, { key: null, at: `/${hash}` })).getByRole('alert'), /link/);
  });

  it('are read-only for a viewer', async () => {
    await bridge.put('seen', 'steps: [{ id: pause, type: wait, duration: 1ms }]');
    await bridge.put('seen', 'steps: [{ id: pause, type: wait, duration: 2ms }]');
    const page = await openUi(bridge, { key: VIEWER_KEY });
    const changes = button(page, /New workflow|Duplicate|Delete|Save|Add |Remove|Run test|Roll back/);
    await page.getByRole('link', { name: 'seen' }).waitFor();
    expect(await changes.count()).toBe(0);

    await page.getByRole('link', { name: 'seen' }).click();
    await button(page, 'Step pause').click();
    await page.keyboard.press('Delete');
    expect(await textbox(page, 'duration').isEditable()).toBe(false);
    await tab(page, 'Text').click();
    await textbox(page, 'Definition').pressSequentially('typed');
    expect(await textbox(page, 'Definition').textContent()).toBe(await sourceOf(bridge, 'seen'));
    expect(await changes.count()).toBe(0);

    await page.getByRole('link', { name: 'Versions' }).click();
    await button(page, /^Version 1/).click();
    await shows(page.locator('ins'), /1ms/);
    expect(await changes.count()).toBe(0);
  });

  it('let a workflow from the watched folder be tested and duplicated, but not changed', async () => {
    const source = '# From a file.\nsteps: [{ id: greet, type: transform, value: hello }]\n';
    const site = await startBridge({ config: { workflows: scratchFolder({ 'filed.yaml': source }) } });
    const page = await openUi(site, { at: '#/workflows/filed' });
    await button(page, 'Step greet').click();
    await page.keyboard.press('Delete');
    expect(await textbox(page, 'value').isEditable()).toBe(false);
    expect(await button(page, 'Save').count()).toBe(0);
    await button(page, 'Run test').click();
    await shows(page.getByRole('region', { name: 'Reply' }), 'hello');

    await button(page, 'Duplicate filed').click();
    await page.getByLabel('Name').fill('copied');
    await page.keyboard.press('Enter');
    expect(await save(page, site, 'copied')).toBe(source);
  });

  it('show whole names in a narrow window', async () => {
    await bridge.put('customer-dashboard', [{ id: 'pause', type: 'wait', duration: '1ms' }]);
    await bridge.execute('customer-dashboard');
    const page = await openUi(bridge);
    await page.setViewportSize({ width: 1024, height: 720 });
    const name = page.getByRole('table').getByRole('link', { name: 'customer-dashboard' });
    const hiddenWidth = () => name.evaluate((link) => link.scrollWidth - link.clientWidth);
    expect(await hiddenWidth()).toBe(0);
    await page.getByRole('link', { name: 'Runs', exact: true }).click();
    await page.getByLabel('State').waitFor();
    await name.click();
    await page.getByRole('region', { name: 'Trace' }).waitFor();
    expect(await hiddenWidth()).toBe(0);
  });

  it('name those that use a workflow before deleting it, find it again, and show why a rollback is refused', async () => {
    const steps = [{ id: 'pause', type: 'wait', duration: '1ms' }];
    await bridge.put('old', { route: 'GET /taken', steps });
    await bridge.put('user', [{ id: 'use', type: 'call', workflow: 'old' }]);
    const page = await openUi(bridge);
    await button(page, 'Delete old').click();
    await shows(page.getByRole('dialog'), 'It is used by "user"');
    await button(page, 'Delete').click();
    await tab(page, 'Deleted (1)').waitFor();
    await bridge.put('new', { route: 'GET /taken', steps });
    await tab(page, 'Deleted (1)').click();
    await page.getByRole('link', { name: 'old' }).click();
    await button(page, 'Roll back to version 1').click();
    await button(page, 'Roll back').click();
    await shows(page.getByRole('alert'), /nothing was changed.*Line 1.*"new"/s);
  });

  it('lead a caller through the sign-in to the API docs, and otherwise to the converter', async () => {
    const page = await openUi(bridge, { key: null, path: '/docs' });
    await page.getByLabel('Key').fill(CALLER_KEY);
    await page.keyboard.press('Enter');
    await shows(page, `The base address is ${bridge.url}`);
    await page.goto(`${bridge.url}/ui`);
    await textbox(page, 'Input').waitFor();
    expect(await page.getByRole('navigation').getByRole('link').allInnerTexts()).toEqual(['Convert', 'API docs']);
  });

  it('convert text and files, and say what is wrong with bad input', async () => {
    const page = await openUi(bridge, { at: '#/converter' });
    await textbox(page, 'Input').fill('{"order": {"id": 9007199254740993, "sum": 10.50}}');
    await shows(textbox(page, 'Result'), '<id>9007199254740993</id>');
    await textbox(page, 'Input').fill('<a>\n<b></a>');
    await shows(page.getByRole('alert'), /line 2/);
    const buffer = Buffer.from('<?xml version="1.0" encoding="ISO-8859-1"?><city>Tromsø</city>', 'latin1');
    await page.locator('input[type=file]').setInputFiles({ name: 'city.xml', mimeType: 'text/xml', buffer });
    await shows(textbox(page, 'Result'), '"city": "Tromsø"');
  });

  it('say when the bridge cannot be reached, and recover', async () => {
    const page = await openUi(bridge, { at: '#/converter' });
    await textbox(page, 'Input').waitFor();
    await page.context().setOffline(true);
    await page.getByRole('link', { name: 'Workflows' }).click();
    await shows(page, 'The bridge cannot be reached.');
    await page.context().setOffline(false);
    await button(page, 'Try again').click();
    await page.getByRole('alert').waitFor({ state: 'detached' });
  });

  it('follow the system theme until one is chosen, and then remember that', async () => {
    const page = await openUi(bridge);
    const background = () => page.evaluate('getComputedStyle(document.documentElement).backgroundColor');
    await button(page, 'Dark').waitFor();
    const light = await background();
    await page.emulateMedia({ colorScheme: 'dark' });
    const dark = await background();
    expect(dark).not.toBe(light);
    await page.emulateMedia({ colorScheme: 'light' });
    await button(page, 'Dark').click();
    await page.reload();
    await button(page, 'Light').waitFor();
    expect(await background()).toBe(dark);
  });
});
