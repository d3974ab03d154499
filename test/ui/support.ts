import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { type Browser, chromium } from 'playwright-core';
import { beforeEach, expect, onTestFinished } from 'vitest';
import { afterFile } from '../support/after-file.ts';
import { requires } from '../support/requires.ts';
import { ADMIN_KEY, startBridge } from '../support/server.ts';

const PATIENCE_MS = 20_000;
/** Chromium heeds only the last such list, so this repeats those of Playwright's that bear on these tests. */
const DISABLED_FEATURES = [
  'AimEnabled',
  'AvoidUnnecessaryBeforeUnloadCheckSync',
  'DestroyProfileOnBrowserClose',
  'HttpsFirstBalancedModeAutoEnable',
  'HttpsUpgrades',
  'LensOverlay',
  'MediaRouter',
  'NetworkTimeServiceQuerying',
  'OptimizationHints',
  'PaintHolding',
  'PreconnectToSearch',
  // Each new window would load these for its address bar, and start a spare process: a second of CPU for each test.
  'SpareRendererForSitePerProcess',
  'WebUIOmniboxAimPopup',
  'WebUIOmniboxPopup',
];
const QUIET_FLAGS = [
  `--disable-features=${DISABLED_FEATURES.join(',')}`,
  '--disable-gpu',
  '--disable-quic',
  '--disable-background-networking',
  '--disable-component-update',
  '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost',
];

export const onPath = (program) =>
  (process.env.PATH ?? '')
    .split(delimiter)
    .map((folder) => join(folder, program))
    .find((file) => existsSync(file));

const executablePath = onPath('chromium');

export const hasChromium = requires(executablePath, 'chromium on the PATH');

let browser: Browser | undefined;

async function launch() {
  afterFile(async () => {
    await browser?.close();
    browser = undefined;
  });
  return chromium.launch({ executablePath, args: QUIET_FLAGS });
}

/** An object that is a new bridge in each test. */
export function bridgePerTest(options) {
  const bridge = {};
  beforeEach(async () => {
    Object.assign(bridge, await startBridge(options));
  });
  return bridge;
}

export async function sourceOf(bridge, name) {
  return (await bridge.api('GET', `/api/workflows/${name}`)).json.source;
}

/** A new browser tab, signed in unless `key` is null. A script error, a policy violation or a call to a host other than the sign-on `provider` fails the test. */
export async function openUi(site, { key = ADMIN_KEY, at = '', path = '/ui', provider } = {}) {
  browser ??= await launch();
  const viewport = { width: 1440, height: 900 };
  const context = await browser.newContext({ viewport, permissions: ['clipboard-read', 'clipboard-write'] });
  context.setDefaultTimeout(PATIENCE_MS);
  const page = await context.newPage();
  const faults = [];
  const origins = [site.url, provider];
  page.on('pageerror', (error) => faults.push(error.message));
  page.on('console', (message) => /Content.Security.Policy/i.test(message.text()) && faults.push(message.text()));
  page.on('request', (request) => !origins.includes(new URL(request.url()).origin) && faults.push(request.url()));
  onTestFinished(async () => {
    await context.close();
    expect(faults).toEqual([]);
  });
  if (key) await context.request.post(`${site.url}/api/session`, { data: { key } });
  await page.goto(`${site.url}${path}${at}`);
  return page;
}

export async function openEditor(bridge, name, source) {
  await bridge.put(name, source);
  return openUi(bridge, { at: `#/workflows/${name}` });
}

/** Presses Save, and gives the text that the bridge then has. */
export async function save(page, bridge, name) {
  const reply = page.waitForResponse((response) => response.request().method() === 'PUT');
  await button(page, 'Save').click();
  expect((await reply).ok(), await (await reply).text()).toBe(true);
  return sourceOf(bridge, name);
}

const byRole = (role) => (place, name) => place.getByRole(role, { name, exact: true });
export const button = byRole('button');
export const tab = byRole('tab');
export const textbox = byRole('textbox');

/** Waits until a page, or a part of one, shows this text. */
export function shows(place, text) {
  const element = 'goto' in place ? place.locator('body') : place;
  return expect.poll(() => element.innerText(), { timeout: PATIENCE_MS }).toMatch(text);
}
