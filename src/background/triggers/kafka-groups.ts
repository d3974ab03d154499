import type { Cancellation } from '../../base/cancellation.ts';
import type { Log } from '../../base/log.ts';
import { pause } from '../../base/waiting.ts';
import type { Config } from '../../config/schema.ts';
import type { TriggerConfig } from '../../config/sections/brokers.ts';
import { causeOf } from '../../failure/cause-of.ts';
import type { SharedState } from '../../store/shared-state.ts';

export interface GroupParts {
  config: Pick<Config, 'brokers' | 'triggers'>;
  state: SharedState;
  log: Log;
}

const STORE_RETRY = 1000;

export function groupOf({ from, workflow, group }: TriggerConfig): string {
  return group ?? `api-bridge.${from}.${workflow}`;
}

/**
 * A new consumer group reads its topic from the start, and the default one is named after the workflow. Where such a
 * group takes the place of another, only a person knows whether the workflow is new or has a new name.
 */
export async function mayRead(trigger: TriggerConfig, parts: GroupParts, stop: Cancellation): Promise<boolean> {
  const { config, log } = parts;
  const { broker, from, workflow } = trigger;
  if (config.brokers[broker]?.type !== 'kafka') return true;
  for (let attempt = 1; !stop.reason; attempt++) {
    try {
      const replaced = await recordGroup(trigger, parts);
      if (replaced.length === 0) return true;
      const names = replaced.map((group) => `"${group}"`).join(' or ');
      log.error(
        { broker, from, workflow },
        `A trigger reads nothing, because its new consumer group would repeat the topic's messages. Set "group" to ${names} to go on where that left off, or to "${groupOf(trigger)}" to start at the oldest message`,
      );
      return false;
    } catch (error) {
      if (attempt === 1) log.warn({ broker, from, workflow, ...causeOf(error) }, 'A trigger is waiting for the store');
      await pause(STORE_RETRY, stop);
    }
  }
  return false;
}

/** Adds the trigger's group to those that have read its topic, unless it may replace some of them. Gives those. */
function recordGroup(trigger: TriggerConfig, { config, state }: GroupParts): Promise<string[]> {
  const key = `kafka-groups ${trigger.from}`;
  const own = groupOf(trigger);
  return state.withLock(key, async () => {
    const known: string[] = JSON.parse((await state.get(key)) ?? '[]');
    if (known.includes(own)) return [];
    const inUse = config.triggers.filter(({ from }) => from === trigger.from).map(groupOf);
    const replaced = trigger.group === undefined ? known.filter((group) => !inUse.includes(group)) : [];
    if (replaced.length === 0) await state.set(key, JSON.stringify([...known, own]));
    return replaced;
  });
}
