import { readFileSync } from 'node:fs';
import { parse } from 'yaml';
import { host } from '../../src/access/caller.ts';
import { systemClock } from '../../src/base/clock.ts';
import { parseConfig } from '../../src/config/load.ts';
import { jsonRequest } from '../../src/engine/message/messages.ts';
import { createService } from '../../src/service/create-service.ts';

/**
 * Runs a connector with the connection from its own opening comment, pointed at `origin`. Each `${env.NAME}` there is the
 * text NAME. Waits are noted, and cut short.
 */
export async function runConnector(name, origin, input = {}) {
  const source = readFileSync(new URL(`../../examples/connectors/${name}.yaml`, import.meta.url), 'utf8');
  const snippet = source
    .match(/^# {3}.*$/gm)
    .join('\n')
    .replace(/^#/gm, '');
  const settings = snippet.replace(/https:\/\/[\w.-]+/g, origin).replace(/\$\{env\.(\w+)\}/g, '$1');
  const service = await createService({ config: parseConfig(parse(settings)) });
  const waits = [];
  const clock = {
    now: systemClock.now,
    after(milliseconds, callback, purpose) {
      if (purpose === 'wait') waits.push(milliseconds);
      return systemClock.after(purpose === 'wait' ? 0 : milliseconds, callback);
    },
  };
  try {
    await service.workflows.save(host, name, source);
    const options = { caller: host, unattended: true };
    const { reply } = await service.launcher.start(service.catalog.current(name), jsonRequest(input), options, {
      clock,
    }).result;
    return { status: reply.status, body: JSON.parse(Buffer.from(reply.body)), waits };
  } finally {
    await service.close();
  }
}
