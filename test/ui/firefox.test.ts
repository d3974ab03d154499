import { launch } from 'puppeteer-core';
import { expect, it, onTestFinished } from 'vitest';
import { entryStep, startBank, transferSteps } from '../support/bank.ts';
import { mockUpstream, respond } from '../support/mock-upstream.ts';
import { requires } from '../support/requires.ts';
import { scratchFolder } from '../support/scratch.ts';
import { ADMIN_KEY, eventually, startBridge } from '../support/server.ts';
import { onPath, sourceOf } from './support.ts';

const executablePath = onPath('firefox-esr');

/**
 * Playwright needs a newer Firefox than Debian has. The browser has services of its own, so all that is not for
 * loopback goes to a proxy that leads nowhere.
 */
async function openFirefox() {
  const port = Number(new URL((await mockUpstream({})).url).port);
  const browser = await launch({
    browser: 'firefox',
    defaultViewport: { width: 1440, height: 900 },
    executablePath,
    extraPrefsFirefox: {
      'network.proxy.type': 1,
      'network.proxy.http': '127.0.0.1',
      'network.proxy.http_port': port,
      'network.proxy.ssl': '127.0.0.1',
      'network.proxy.ssl_port': port,
      'network.proxy.failover_direct': false,
      'network.proxy.allow_bypass': false,
      'network.dns.disabled': true,
      'network.trr.mode': 5,
      'network.captive-portal-service.enabled': false,
      'network.connectivity-service.enabled': false,
    },
  });
  onTestFinished(() => browser.close());
  return browser.newPage();
}

it.runIf(requires(executablePath, 'firefox-esr on the PATH'))(
  'in Firefox, a person signs in, settles a run, and edits a workflow',
  { timeout: 180_000 },
  async () => {
    const [bank, bridge] = await Promise.all([startBank(), startBridge({ dataFolder: scratchFolder() })]);
    bank.after = ({ kind }) => (kind === 'credit' ? respond(500) : undefined);
    await bridge.put('transfer', [transferSteps(bank)[0], entryStep(bank, 'credit', { timeout: '20s' })]);
    await bridge.execute('transfer', { name: 'ada' });
    const page = await openFirefox();
    const faults = [];
    page.on('pageerror', (error) => faults.push(error.message));
    page.on(
      'request',
      (request) => [bridge.url, 'data:'].some((start) => request.url().startsWith(start)) || faults.push(request.url()),
    );

    const click = (selector) => page.locator(selector).click();
    const shows = (text) =>
      eventually(async () => expect(await page.evaluate('document.body.innerText')).toMatch(text));

    await page.goto(`${bridge.url}/ui#/overview`);
    await page.locator('input[type=password]').fill(ADMIN_KEY);
    await click('button[type=submit]');
    await shows(/transfer\s+1\s+1 \(100%\)/);
    await click('[aria-label="Runs that need a person"] tbody a');
    await click('[aria-label=Writes] button');
    await click('dialog ::-p-text(It happened)');
    await click('dialog button[type=submit]');
    await shows(/admin settled credit: it happened/);
    expect(bank.booked('ada')).toEqual(['debit', 'credit']);

    await click('[aria-label=Trace] h2 a');
    await click('[aria-label="Step credit"]');
    await click('[aria-label=timeout]');
    await page.keyboard.press('Home');
    await page.keyboard.type('1');
    await click('button::-p-text(Save)');
    await eventually(async () => expect(await sourceOf(bridge, 'transfer')).toContain('"120s"'));
    expect(faults).toEqual([]);
  },
);
