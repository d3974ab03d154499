import { copyFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { inProcess, places } from '../background/bridges.ts';
import { requires } from '../support/requires.ts';
import { eventually } from './rigs/client.ts';
import { hasKcat } from './rigs/kafka.ts';
import { kafka, settles, triggered } from './rigs/triggered.ts';

describe.runIf(requires(hasKcat, 'kcat'))('Kafka', () => {
  test('a trigger whose workflow was renamed reads nothing, and names the group that it had', async () => {
    const { bank, from, options, send } = await triggered({ ...kafka, ...places[0] });
    const first = await inProcess(options);
    await send('a');
    await settles(first, 1);
    await first.close();

    const { workflows, triggers } = options.config;
    copyFileSync(join(workflows, 'transfer.json'), join(workflows, 'renamed.json'));
    triggers[0].workflow = 'renamed';
    const second = await inProcess(options);
    await eventually(() => expect(second.log()).toMatch(/Reading messages|Set "group"/));
    expect(second.log()).toContain(`Set "group" to "api-bridge.${from}.transfer"`);
    expect(bank.booked('a')).toEqual(['debit', 'credit']);
  });
});
