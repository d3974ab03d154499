import { readFileSync } from 'node:fs';
import { parse } from 'yaml';
import { host } from '../../src/access/caller.ts';
import { systemClock } from '../../src/base/clock.ts';
import { parseConfig } from '../../src/config/load.ts';
import { jsonRequest } from '../../src/engine/message/messages.ts';
import { createService } from '../../src/service/create-service.ts';

export const sourceOf = (name) =>
  readFileSync(new URL(`../../examples/connectors/${name}.yaml`, import.meta.url), 'utf8');

/** The connection from a connector's own opening comment, pointed at `origin`. Each `${env.NAME}` there is the text NAME. */
export function configOf(name, origin) {
  const snippet = sourceOf(name)
    .match(/^# {3}.*$/gm)
    .join('\n')
    .replace(/^#/gm, '');
  return parse(snippet.replace(/https:\/\/[\w.-]+/g, origin).replace(/\$\{env\.(\w+)\}/g, '$1'));
}

/** Runs a connector against `origin`. Waits are noted, and cut short. */
export async function runConnector(name, origin, input = {}) {
  const source = sourceOf(name);
  const service = await createService({ config: parseConfig(configOf(name, origin)) });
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
    const options = { caller: host, unattended: true, ports: { clock } };
    const { reply } = await service.launcher.start(service.catalog.current(name), jsonRequest(input), options).result;
    return { status: reply.status, body: JSON.parse(Buffer.from(reply.body)), waits };
  } finally {
    await service.close();
  }
}
