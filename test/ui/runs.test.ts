import { describe, expect, it } from 'vitest';
import { inProcess, places, post, serve } from '../background/bridges.ts';
import { entryStep, startBank, transferSteps } from '../support/bank.ts';
import { hang, mockUpstream, respond } from '../support/mock-upstream.ts';
import { runSql } from '../support/postgres.ts';
import { button, hasChromium, openUi, shows, tab } from './support.ts';

const region = (page, name) => page.getByRole('region', { name, exact: true });
const dialog = (page) => page.getByRole('dialog');

/** Opens a run as the person on call does: by pasting the reply that a caller got. */
async function paste(page, reply) {
  await page.getByLabel('Run id or workflow').fill(reply.text);
  await shows(region(page, 'Trace'), reply.json.runId);
  return region(page, 'Trace');
}

describe.runIf(hasChromium).each(places)('runs in $store', ({ place }) => {
  it('a transfer that a kill cut off is found, understood and settled', async () => {
    const [bank, options] = await Promise.all([startBank(), place()]);
    const first = await serve(options);
    const steps = [transferSteps(bank)[0], entryStep(bank, 'credit', { idempotencyKey: undefined })];
    await first.put('transfer', { steps, response: { body: { credit: '${credit.id}' } } });
    const held = bank.hold('credit', 'ada');
    const id = await first.accept('transfer', { name: 'ada', amount: 250 });
    await held.reached;
    await first.stop('SIGKILL');
    // Spares the wait for the dead instance's lease to lapse.
    const { store } = options.config;
    if (store) await runSql(store, `update api_bridge.runs set state = 'queued', lease = null, position = 1`);
    const bridge = await inProcess(options);

    const page = await openUi(bridge, { at: '#/overview' });
    const urgent = region(page, 'Runs that need a person');
    await shows(urgent, 'Nobody knows whether "credit" took effect');
    await urgent.getByRole('link', { name: 'transfer' }).click();
    const trace = region(page, 'Trace');
    await shows(region(page, 'Writes'), /stands\s+debit.*unknown\s+credit/s);
    await shows(trace, /Cut off here, and taken up/);
    expect([await button(trace, 'Rerun').isEnabled(), await button(trace, 'Undo').isEnabled()]).toEqual([false, false]);

    await button(trace, 'Payloads').click();
    await shows(dialog(page), /name: "ada"/);
    await page.keyboard.press('Escape');

    await button(trace, 'Settle').click();
    await dialog(page).getByText('It did not happen').click();
    await shows(dialog(page), /Sends\s+refund/i);
    await dialog(page).getByText('It happened').click();
    await shows(dialog(page), /reads at least its "id".*No other write follows/s);
    await page.getByLabel("The upstream's answer").fill('{ id: 2 }');
    await button(dialog(page), 'Settle').click();
    await shows(dialog(page).getByRole('alert'), 'is not JSON');
    await page.getByLabel("The upstream's answer").fill('{"ID": 2}');
    await button(dialog(page), 'Settle').click();
    await shows(dialog(page).getByRole('alert'), 'lacks "id"');
    await page.getByLabel("The upstream's answer").fill('{"id": 12345678901234567890}');
    await button(dialog(page), 'Settle').click();
    await shows(trace, /completed.*admin settled credit: it happened/s);
    expect((await bridge.api('GET', `/api/runs/${id}`)).text).toContain('"credit":12345678901234567890');
    expect(bank.booked('ada')).toEqual(['debit', 'credit']);
  });

  it('are found by a pasted reply, by each filter, and past the first page', async () => {
    const upstream = await mockUpstream({ '/fine': {}, '/busy': respond(503) });
    const options = await place();
    const bridge = await inProcess({ ...options, config: { ...options.config, tenants: { birch: {} } } });
    const read = (path) => [
      { id: 'fetch', type: 'http', target: { url: upstream.url + path }, retry: { attempts: 2, delay: '1ms' } },
    ];
    await bridge.put('fragile', { tenant: 'birch', steps: read('/busy'), response: { body: '${fetch}' } });
    await bridge.put('sturdy', read('/fine'));
    const failed = await bridge.execute('fragile');
    await Promise.all(Array.from({ length: 55 }, () => bridge.execute('sturdy')));
    const page = await openUi(bridge, { at: '#/runs' });
    const list = region(page, 'Recent runs');
    await button(list, 'Next page').click();
    await shows(list, new RegExp(`${failed.json.runId.slice(0, 8)}.*at fetch · upstream 503.*Page 2`, 's'));

    await button(page, 'More filters').click();
    const set = async (label, value) => {
      const field = page.getByLabel(label, { exact: true });
      if (/State|code|Attention/.test(label)) return field.selectOption(value);
      await field.fill(value);
      await field.blur();
    };
    const filters = [
      ['Tenant', 'oak', 'birch'],
      ['Caller', 'nobody', 'admin'],
      ['State', 'cancelled', 'failed'],
      ['Error code', 'timeout', 'upstream_status'],
      ['Attention', 'true', 'false'],
      ['Since', '2999-01-01T00:00', '2001-01-01T00:00'],
      ['Until', '2002-01-01T00:00', '2999-01-01T00:00'],
      ['Run id or workflow', 'sturdy', 'fragile'],
    ];
    for (const [label, misses, matches] of filters) {
      await set(label, misses);
      await shows(list, 'No run matches');
      await set(label, matches);
      await shows(list, 'fragile');
    }

    const trace = await paste(page, failed);
    await button(trace, /^fetch/).click();
    await shows(trace, /Retried\s+503, then a pause/);
  });

  it('are rerun, undone, dismissed, signalled and cancelled, and never go stale', async () => {
    const [bank, upstream] = await Promise.all([startBank(), mockUpstream({ '/pay': respond(500), '/slow': hang })]);
    const bridge = await inProcess(await place());
    await bridge.put('transfer', transferSteps(bank));
    bank.after = ({ kind }) => (kind === 'credit' ? respond(500) : undefined);
    const lost = await bridge.execute('transfer', { name: 'ada' });
    const page = await openUi(bridge, { at: '#/runs' });
    await shows(region(page, 'Recent runs'), 'Need a person: 1');
    const trace = await paste(page, lost);
    await shows(trace, 'not undone: its compensation was held back');
    await button(trace, 'Rerun').click();
    await shows(dialog(page), /Does not send again\s+debit.*Sends again as it was.*credit/is);
    await button(page, 'Run again').click();
    await shows(trace, /completed.*Attempt 1 left it unknown whether "credit" took effect/s);
    await tab(trace, 'Attempt 1').click();
    await shows(trace, /may or may not have taken effect: credit.*Not undone/s);
    expect(bank.booked('ada')).toEqual(['debit', 'credit']);

    bank.refuse(({ kind }) => kind !== 'debit');
    await paste(page, await bridge.execute('transfer', { name: 'bob' }));
    await shows(trace, 'not undone: its compensation failed');
    bank.refuse();
    await button(trace, 'Undo').click();
    await shows(dialog(page), /Sends\s+refund/i);
    await button(page, 'Undo the run').click();
    await shows(trace, /cancelled.*made, and then undone/s);
    expect(bank.booked('bob')).toEqual(['debit', 'refund']);

    await bridge.put('pay', { steps: [post('pay', `${upstream.url}/pay`)], response: { body: '${pay}' } });
    await paste(page, await bridge.execute('pay'));
    await button(trace, 'Dismiss').click();
    await page.getByLabel('Note').fill('Paid by phone');
    await page.keyboard.press('Enter');
    await shows(trace, 'admin dismissed it: Paid by phone');
    const other = await bridge.execute('pay');
    await paste(page, other);
    await button(trace, 'Settle').waitFor();
    await bridge.api('POST', `/api/runs/${other.json.runId}/settle`, { body: { step: 'pay', happened: true } });
    await shows(trace, /stands\s+pay.*settled pay: it happened/s);

    await bridge.put('approval', [
      { id: 'approval', type: 'await', key: 'approval:1', timeout: '1h' },
      { id: 'next', type: 'http', target: { url: `${upstream.url}/slow` }, input: { query: { by: '${approval.by}' } } },
    ]);
    await paste(page, await bridge.execute('approval'));
    await button(trace, 'Send the signal').click();
    await shows(dialog(page), 'reads at least its "by"');
    await button(page, 'Send').click();
    await shows(dialog(page).getByRole('alert'), 'lacks "by"');
    await page.getByLabel('Value').fill('{"by": "eve"}');
    await button(page, 'Send').click();
    await shows(trace, /next\s+running/);
    expect(upstream.calls.at(-1).url).toBe('/slow?by=eve');
    await button(trace, 'Cancel').click();
    await button(page, 'Cancel the run').click();
    await shows(trace, 'Cancelled');
  });
});
