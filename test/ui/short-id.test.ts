import { expect, it } from 'vitest';
import { inProcess } from '../background/bridges.ts';
import { hasChromium, openUi, shows } from './support.ts';

it.runIf(hasChromium)('the short id that a row shows opens its run', async () => {
  const bridge = await inProcess();
  await bridge.put('w', [{ id: 'one', type: 'transform', value: 1 }]);
  const id = (await bridge.execute('w')).headers['bridge-run-id'];
  const page = await openUi(bridge, { at: '#/runs' });
  const search = page.getByLabel('Run id or workflow');
  await search.fill(await page.getByRole('region', { name: 'Recent runs' }).locator('code').first().innerText());
  await shows(page.getByRole('region', { name: 'Trace', exact: true }), id);
  await search.fill('00000000');
  await shows(page.locator('.toast'), 'begins with 00000000');
  expect(page.url()).toContain(id);
});
