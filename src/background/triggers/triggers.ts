import type { Brokers } from '../../brokers/brokers.ts';
import type { Config } from '../../config/schema.ts';
import { Trigger, type TriggerParts } from './trigger.ts';

export interface Triggers {
  /** Takes no more messages, and resolves once those whose runs had begun are settled. The rest stay with the broker. */
  close(): Promise<void>;
}

/** Starts reading each configured queue or topic. A broker that is down is waited for in the background. */
export function startTriggers(parts: TriggerParts & { config: Config; brokers: Brokers }): Triggers {
  const stopping = new AbortController();
  const { signal } = stopping;
  const reading = parts.config.triggers.map((config) => {
    const { broker, from, workflow, deadLetter, concurrency, group = `api-bridge.${from}.${workflow}` } = config;
    const trigger = new Trigger(config, parts, signal);
    const source = { from, deadLetter, concurrency, group, ready: () => trigger.ready() };
    return parts.brokers.consume(broker, source, (message) => trigger.handle(message), signal);
  });
  return {
    async close() {
      stopping.abort();
      await Promise.all(reading);
    },
  };
}
