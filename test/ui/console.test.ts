import { describe, expect, it } from 'vitest';
import { mockUpstream, respond } from '../support/mock-upstream.ts';
import { eventually, startBridge } from '../support/server.ts';
import { button, hasChromium, openUi, shows } from './support.ts';

const goTo = (page, name) => page.getByRole('navigation', { name: 'Main' }).getByRole('link', { name }).click();

describe.runIf(hasChromium)('the console', () => {
  it('sets up a tenant, runs its schedule, moves its state, and shows its open breaker', async () => {
    const upstream = await mockUpstream({
      '/v2/tickets': (_, count) => (count === 1 ? { cursor: 'c1' } : respond(500)),
    });
    const desk = { perTenant: true, breaker: { failures: 1, openFor: '1h' } };
    const bridge = await startBridge({ config: { connections: { desk } } });
    await bridge.put('sync', {
      schedule: { cron: '0 0 29 2 *', tenants: 'all' },
      steps: [
        { id: 'since', type: 'state', action: 'get', key: 'cursor', default: 'start' },
        {
          id: 'read',
          type: 'http',
          target: { connection: 'desk', url: '/tickets' },
          input: { query: { after: '${since}' } },
        },
        { id: 'reached', type: 'state', action: 'put', key: 'cursor', value: '${read.cursor}' },
      ],
    });
    const page = await openUi(bridge, { at: '#/tenants' });
    const dialog = page.getByRole('dialog');
    const submit = async (name) => {
      await button(dialog, name).click();
      await dialog.waitFor({ state: 'detached' });
    };
    await button(page, 'New tenant').click();
    await page.getByLabel('Id', { exact: true }).fill('birch');
    await submit('Add');
    await button(page, 'Set up desk').click();
    await page.getByLabel('Base URL').fill(upstream.url);
    await page.getByLabel('Credentials').selectOption('bearer');
    await page.getByLabel('token').fill(' the-token-of-birch ');
    await submit('Save');
    await shows(page, 'bearer is set');
    await button(page, 'Set up desk').click();
    expect(await page.content()).not.toContain('the-token-of-birch');
    await page.getByLabel('Base URL').fill(`${upstream.url}/v2`);
    await submit('Save');
    await button(page, 'New tenant').click();
    await page.getByLabel('Id', { exact: true }).fill('birch');
    await button(dialog, 'Add').click();
    await shows(dialog.getByRole('alert'), 'already is a tenant');
    await page.keyboard.press('Escape');

    const runNow = async (outcome) => {
      await goTo(page, 'Schedules');
      await button(page, 'Run now').click();
      await page.getByLabel('Tenant').fill('birch');
      await submit('Start');
      await eventually(async () => expect((await bridge.api('GET', '/api/runs')).json.runs[0]?.state).toBe(outcome));
    };
    await runNow('completed');
    await button(page, 'Pause').click();
    await shows(page.getByRole('table'), /paused.*completed for birch/s);

    await goTo(page, 'State');
    await page.getByLabel('Tenant', { exact: true }).fill('birch');
    await shows(page.getByRole('table'), '"c1"');
    await button(page, 'Change cursor').click();
    await page.getByLabel('Value').fill('"c0"');
    await submit('Save');
    await shows(page.getByRole('table'), '"c0"');
    await bridge.api('PUT', '/api/tenants/oak', { body: { connections: { desk: { baseUrl: upstream.url } } } });
    await runNow('failed');
    await page.getByRole('link', { name: 'birch failed' }).click();
    await shows(page.getByRole('region', { name: 'Trace' }), 'Failed at read');
    expect(upstream.calls.map(({ url, headers }) => [url, headers.authorization])).toEqual([
      ['/v2/tickets?after=start', 'Bearer the-token-of-birch'],
      ['/v2/tickets?after=c0', 'Bearer the-token-of-birch'],
    ]);

    await goTo(page, 'Overview');
    await shows(page.getByRole('alert'), 'The breaker of desk is open for birch');
    await shows(page.getByRole('region', { name: 'By workflow' }), /sync\s+2\s+1 \(50%\)/);
    await page.getByRole('link', { name: 'desk' }).click();
    await shows(page, 'The last hour of desk');
  });
});
