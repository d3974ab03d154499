import { describe, expect, it } from 'vitest';
import { AUDIENCE, CLIENT, ROLES, startProvider } from '../access/provider.ts';
import { startBridge } from '../support/server.ts';
import { button, hasChromium, openUi, shows } from './support.ts';

describe.runIf(hasChromium)('single sign-on', () => {
  async function start() {
    const provider = await startProvider();
    const { issuer } = provider;
    const bridge = await startBridge({
      config: { auth: { oidc: { issuer, audience: AUDIENCE, ...CLIENT, roles: ROLES } } },
    });
    await bridge.put('linked', [{ id: 'pause', type: 'wait', duration: '1ms' }]);
    const page = await openUi(bridge, { key: null, at: '#/workflows/linked', provider: issuer });
    const leave = () => page.getByRole('link', { name: 'Use single sign-on' }).click();
    async function signOn(login) {
      provider.open(bridge.url);
      await leave();
      await page.locator('[name=login]').fill(login);
      await page.locator('[name=password]').fill('any');
      await button(page, 'Sign-in').click();
      await button(page, 'Continue').click();
    }
    return { page, leave, signOn };
  }

  it('leads to the page that was asked for', async () => {
    const { page, signOn } = await start();
    await signOn('editor');
    await button(page, 'Step pause').waitFor();
    await shows(page, 'the editor');
    await page.evaluate(`fetch('/api/workflows/linked/rollback', { method: 'POST', body: '{"version": 1}' })`);
    await page.getByRole('link', { name: 'Versions' }).click();
    await shows(button(page, /^Version 2/), 'by the editor');
  });

  it('tells a person with no role so, on the sign-in page', async () => {
    const { page, signOn } = await start();
    await signOn('visitor');
    await shows(page.getByRole('alert'), 'no role');
    expect(new URL(page.url()).hash).toBe('#/workflows/linked');
  });

  it('says when the provider is down', async () => {
    const { page, leave } = await start();
    await leave();
    await shows(page.getByRole('alert'), 'provider cannot be reached');
  });
});
