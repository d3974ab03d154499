import { describe, expect, it } from 'vitest';
import { parse } from 'yaml';
import { z } from 'zod';
import { value } from '../../src/engine/fields.ts';
import { defineStep } from '../../src/engine/step-kind.ts';
import { mockUpstream } from '../support/mock-upstream.ts';
import { ADMIN_KEY } from '../support/server.ts';
import { bridgePerTest, button, hasChromium, openEditor, save, shows, sourceOf, tab, textbox } from './support.ts';

const shout = defineStep({
  type: 'shout',
  summary: 'Repeats text in capitals.',
  fields: { text: value().describe('What to shout.'), times: z.int().default(1) },
  compile: ({ text, times }) => ({
    run: (step) => Array(times).fill(text.text(step, 'a shout').toUpperCase()).join(' '),
  }),
});

const OTHER_KEY = 'other-key-0123456789abcdef0123456789';

const TWO_STEPS = `description: Two steps
steps:
  # About first
  - id: first
    type: transform
    value: one
  - id: group
    type: parallel
    children:
      - id: inner
        type: transform
        value: two
`;

describe.runIf(hasChromium)('the editor', () => {
  const bridge = bridgePerTest({
    extensions: [shout],
    config: { auth: { keys: [{ name: 'other', key: OTHER_KEY, role: 'editor' }] } },
  });
  const signIn = async (page, key) => {
    await page.getByLabel('Key', { exact: true }).fill(key);
    await button(page, 'Sign in').click();
  };
  const ids = (steps) => steps.map((step) => step.id);

  it('adds, reorders and removes steps in the graph, and undoes that', async () => {
    const page = await openEditor(bridge, 'graph', TWO_STEPS);
    await button(page, 'Add a step at steps[1]').click();
    await button(page, /^wait/).click();
    await textbox(page, 'duration').fill('5ms');
    await button(page, 'Move later').click();
    await button(page, 'Step inner').click();
    await button(page, 'Remove step').click();
    await button(page, 'Undo').click();
    await button(page, 'Step first').hover();
    await page.mouse.down();
    await button(page, 'Step group').hover({ force: true });
    await button(page, 'Add a step at steps[1].children[1]').hover({ force: true });
    await page.mouse.up();

    const source = await save(page, bridge, 'graph');
    const { steps } = parse(source);
    expect(ids(steps)).toEqual(['group', 'wait1']);
    expect(ids(steps[0].children)).toEqual(['inner', 'first']);
    expect(steps[1].duration).toBe('5ms');
    expect(source).toMatch(/# About first\n +- id: first/);
  });

  it('works by keyboard alone', async () => {
    const page = await openEditor(bridge, 'keys', TWO_STEPS);
    await page.getByRole('application').focus();
    for (const key of ['ArrowRight', 'Alt+ArrowRight', '+']) await page.keyboard.press(key);
    await page.keyboard.type('transform\n');
    await button(page, 'Step transform1').waitFor();
    for (const key of ['Home', 'ArrowRight', 'Delete']) await page.keyboard.press(key);
    await page.keyboard.press('Control+s');
    await shows(page, 'Saved version 2');
    expect(ids(parse(await sourceOf(bridge, 'keys')).steps)).toEqual(['first', 'transform1']);
  });

  it("gives a plugin's step a form", async () => {
    const page = await openEditor(bridge, 'plugin', TWO_STEPS);
    await button(page, 'Add a step at steps[2]').click();
    await button(page, /^shout/).click();
    await shows(page, 'What to shout.');
    await textbox(page, 'text').fill('${first}');
    await button(page, 'Add times').click();
    await textbox(page, 'times').fill('2');
    await save(page, bridge, 'plugin');
    expect((await bridge.execute('plugin')).json).toBe('ONE ONE');
  });

  it('edits a mapping, and leaves JSON as JSON with every digit', async () => {
    const text = '{\n  "steps": [\n    { "id": "map", "type": "transform", "value": { "price": 10.50 } }\n  ]\n}\n';
    const page = await openEditor(bridge, 'mapping', text);
    await button(page, 'Step map').click();
    await textbox(page, 'New field in value').fill('account');
    await page.keyboard.press('Enter');
    await page.getByLabel('Type of value.account').selectOption('number');
    await textbox(page, 'value.account').fill('9007199254740993');
    await textbox(page, 'Name of price in value').fill('cost');
    const source = await save(page, bridge, 'mapping');
    expect(JSON.parse(source).steps).toHaveLength(1);
    expect(source).toMatch(/"cost": 10\.50,\s+"account": 9007199254740993\s/);
  });

  it('saves just what was typed, in a file with CRLF', async () => {
    const source = `steps:
  - id: code
    type: lookup
    timeout: &slow 4s   # they are slow
    value: 400
    cases:
      404: missing
      500: broken
  - { id: reader, type: transform, timeout: *slow, value: { of: "\${code}" } }
`.replaceAll('\n', '\r\n');
    const page = await openEditor(bridge, 'typed', source);
    await button(page, 'Step code').click();
    await textbox(page, 'timeout').fill('');
    await shows(page, 'Unsaved');
    await textbox(page, 'timeout').fill('9s');
    await textbox(page, 'Name of 500 in cases').fill('400');
    for (const key of ['Tab', 'End', '!']) await page.keyboard.press(key);
    await textbox(page, 'id').fill('reader');
    await shows(page, /\d findings?:/);
    await textbox(page, 'id').fill('word');
    await button(page, 'Step word').waitFor();
    await button(page, 'Step reader').click();
    await textbox(page, 'New field in value').fill('sum');
    await page.keyboard.type('\n${1 + 2}');
    await tab(page, 'Text').click();
    await textbox(page, 'Definition').press('Control+End');
    await page.keyboard.type('# done');

    const wanted = source
      .replace('4s', '9s')
      .replace('500: broken', '400: broken!')
      .replace('id: code', 'id: word')
      .replace('"${code}"', () => '"${word}", sum: "${1 + 2}"');
    expect(await save(page, bridge, 'typed')).toBe(`${wanted}# done`);
  });

  it('leaves out the line break of a pasted line, and guesses no timeout', async () => {
    const page = await openEditor(bridge, 'pasting', TWO_STEPS);
    const paste = async (name, text) => {
      await page.evaluate((line) => navigator.clipboard.writeText(line), text);
      await textbox(page, name).press('Control+v');
    };
    await button(page, 'Add oneAtATime').click();
    await page.getByLabel('oneAtATime', { exact: true }).selectOption('true');
    await button(page, 'Add a step at steps[2]').click();
    await button(page, /^await/).click();
    await paste('key', '${1 + 2}\n');
    await paste('timeout', '2d\r\n');
    expect(parse(await save(page, bridge, 'pasting'))).toMatchObject({
      oneAtATime: true,
      steps: [{}, {}, { key: '${1 + 2}', timeout: '2d' }],
    });
  });

  it('leads from a finding to its field, and from the map to a far step', async () => {
    const fields = Object.fromEntries(Array.from({ length: 30 }, (_, at) => [`f${at}`, 'x']));
    const steps = Array.from({ length: 100 }, (_, at) => ({ id: `s${at}`, type: 'transform', value: at ? 1 : fields }));
    const page = await openEditor(bridge, 'far', JSON.stringify({ steps }));
    await button(page, 'Step s0').click();
    await textbox(page, 'value.f29').fill('${nowhere}');
    const map = page.getByRole('img', { name: 'Map of the workflow' });
    expect((await map.locator('rect').first().boundingBox()).height).toBeGreaterThan(10);
    await map.click();
    await button(page, 'Step s50').click();
    await tab(page, /^Findings/).click();
    await button(page, /nowhere/).click();
    await expect.poll(() => page.evaluate('document.activeElement.ariaLabel')).toBe('value.f29');
    const [field, form] = await Promise.all([
      textbox(page, 'value.f29').boundingBox(),
      page.locator('#inspector').boundingBox(),
    ]);
    expect(field.y).toBeLessThan(form.y + form.height);
  });

  it('completes keys and references in the text', async () => {
    const page = await openEditor(bridge, 'completion', TWO_STEPS);
    await tab(page, 'Text').click();
    await textbox(page, 'Definition').focus();
    await page.keyboard.press('Control+End');
    await page.keyboard.type('resp');
    await page.getByRole('option', { name: 'response' }).click();
    await page.keyboard.type('{ body: "${inn');
    await page.getByRole('option', { name: 'inner' }).click();
    await page.keyboard.type('}" }');
    expect(await save(page, bridge, 'completion')).toBe(`${TWO_STEPS}response: { body: "\${inner}" }`);
  });

  it('keeps unsaved work through other pages, a reload and an ended sign-in, for its author alone', async () => {
    const source = `inputSchema: { properties: { id: { maximum: 12345678901234567890 } } }\n${TWO_STEPS}`;
    const page = await openEditor(bridge, 'unsaved', source);
    await textbox(page, 'description').fill('Not saved yet');
    await page.getByRole('link', { name: 'Workflows' }).first().click();
    await shows(page, 'Unsaved work in this tab');

    const prompts = [];
    page.on('dialog', (dialog) => {
      prompts.push(dialog.type());
      dialog.accept();
    });
    await page.reload();
    expect(prompts).toEqual(['beforeunload']);

    await page.getByRole('table').waitFor();
    await page.context().clearCookies();
    await page.getByRole('note').getByRole('link', { name: 'unsaved' }).click();
    await signIn(page, OTHER_KEY);
    expect(await textbox(page, 'description').inputValue()).toBe('Two steps');

    await page.context().clearCookies();
    await button(page, 'Run test').click();
    await signIn(page, ADMIN_KEY);
    expect(await save(page, bridge, 'unsaved')).toBe(source.replace('Two steps', 'Not saved yet'));
  });

  it("shows the difference instead of saving over someone else's change, and can merge the two", async () => {
    const page = await openEditor(bridge, 'conflict', TWO_STEPS);
    await textbox(page, 'description').fill('Mine');
    await shows(page, 'Unsaved');
    await button(page, 'Step first').click();
    const theirs = TWO_STEPS.replace('value: two', 'value: theirs').replace(
      'steps:\n',
      '$&  - { id: new, type: transform, value: 0 }\n',
    );
    await bridge.put('conflict', theirs);
    await button(page, 'Save').click();
    await shows(
      page.getByRole('dialog'),
      /merging makes.*description: Mine.*Their change.*value: theirs.*Your change/is,
    );
    expect(await sourceOf(bridge, 'conflict')).toBe(theirs);
    await button(page, 'Merge into my draft').click();
    expect(await save(page, bridge, 'conflict')).toBe(theirs.replace('Two steps', 'Mine'));
    expect(await textbox(page, 'id').inputValue()).toBe('first');

    await button(page, 'Undo').click();
    expect(await save(page, bridge, 'conflict')).toBe(theirs);
    expect(await button(page, 'Undo').isDisabled()).toBe(true);
  });

  it('says when the workflow was deleted meanwhile, and can bring it back', async () => {
    const page = await openEditor(bridge, 'gone', TWO_STEPS);
    await button(page, 'Step first').waitFor();
    await bridge.api('DELETE', '/api/workflows/gone');
    await shows(page, 'This workflow has been deleted');
    await button(page, 'Save').click();
    await button(page, 'Save it again').click();
    await shows(page, 'Saved version');
    expect(await sourceOf(bridge, 'gone')).toBe(TWO_STEPS);
    expect(await page.getByRole('alert').count()).toBe(0);
  });

  it('creates a workflow from a curl command without its credentials', async () => {
    const upstream = await mockUpstream({ '/orders': { ok: true } });
    const page = await openEditor(bridge, 'any', TWO_STEPS);
    await page.getByRole('link', { name: 'Workflows' }).first().click();
    await button(page, 'New workflow').click();
    await page.getByLabel('Name').fill('any');
    await button(page, 'Open in the editor').click();
    await shows(page.getByRole('dialog').locator('footer'), '"any" exists already.');
    await page.getByLabel('Name').fill('pasted');
    await tab(page, 'From a curl command').click();
    const command = `curl '${upstream.url}/orders?x=1' --json '{"id":9007199254740993}'`;
    await textbox(page, 'curl command').fill(`${command} -H 'Authorization: Bearer hunter2'`);
    await shows(page, 'Credentials were left out.');
    expect(await page.getByRole('dialog').locator('pre').textContent()).not.toContain('hunter2');
    await textbox(page, 'curl command').fill(command.replace('x=1', 'token=ETH'));
    await page.getByRole('checkbox', { name: /^token/ }).uncheck();
    await button(page, 'Open in the editor').click();
    await save(page, bridge, 'pasted');
    await bridge.execute('pasted');
    expect(upstream.calls).toMatchObject([
      { method: 'POST', url: '/orders?token=ETH', text: '{"id":9007199254740993}' },
    ]);
  });

  it('duplicates a workflow without its route and schedule', async () => {
    const page = await openEditor(
      bridge,
      'original',
      `route: GET /original\nschedule: { cron: "@yearly" }\n${TWO_STEPS}`,
    );
    await button(page, 'Duplicate original').click();
    await button(page, 'Open in the editor').click();
    await page.getByRole('heading', { name: 'original-copy' }).waitFor();
    expect(await save(page, bridge, 'original-copy')).toBe(TWO_STEPS);
  });
});
