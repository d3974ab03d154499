import { Lifetime } from '../../base/lifetime.ts';
import type { Brokers } from '../../brokers/brokers.ts';
import { Failure } from '../../failure/failure.ts';
import { type GroupParts, groupOf, mayRead } from './kafka-groups.ts';
import { Trigger, type TriggerParts } from './trigger.ts';

export interface Triggers {
  /** Takes no more messages, and resolves once those whose runs had begun are settled. The rest stay with the broker. */
  close(): Promise<void>;
}

/** Starts reading each configured queue or topic. A broker that is down is waited for in the background. */
export function startTriggers(parts: TriggerParts & GroupParts & { brokers: Brokers }): Triggers {
  const lifetime = new Lifetime();
  const reading = parts.config.triggers.map(async (config) => {
    const { broker, from, deadLetter, concurrency } = config;
    const trigger = new Trigger(config, parts, lifetime);
    if (!(await mayRead(config, parts, lifetime))) return;
    const source = { from, deadLetter, concurrency, group: groupOf(config), ready: () => trigger.ready() };
    return parts.brokers.consume(broker, source, (message) => trigger.handle(message), lifetime);
  });
  return {
    async close() {
      lifetime.stop(new Failure('unavailable', 'The bridge is stopping.'));
      await Promise.all(reading);
    },
  };
}
