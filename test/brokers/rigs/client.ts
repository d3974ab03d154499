import { onTestFinished } from 'vitest';
import { Lifetime } from '../../../src/base/lifetime.ts';
import { Brokers } from '../../../src/brokers/brokers.ts';
import { brokerSection } from '../../../src/config/sections/brokers.ts';
import { Failure } from '../../../src/failure/failure.ts';

export { eventually } from '../../support/eventually.ts';

export const numbered = (count) => Array.from({ length: count }, (_, n) => ({ body: JSON.stringify({ n }) }));

/** A cancellation that strikes when the test says so. */
export function manualTimeout() {
  const listeners = new Set();
  return {
    reason: undefined,
    deadline: Number.POSITIVE_INFINITY,
    subscribe: (listener) => listeners.add(listener) && (() => listeners.delete(listener)),
    strike() {
      this.reason = new Failure('timeout', 'The step passed its timeout.');
      for (const listener of listeners) listener(this.reason);
    },
  };
}

/** The bridge's own client for one broker, closed when the test ends. */
export function client(config) {
  const logged = [];
  const record = (fields, message) => logged.push({ ...fields, message });
  const brokers = new Brokers({ main: brokerSection.parse(config) }, { info: record, warn: record });
  onTestFinished(() => brokers.close());
  return {
    logged,
    close: () => brokers.close(),
    publish(to, body, more = {}, cancellation = manualTimeout()) {
      const message = { to, body: Buffer.from(body), headers: {}, contentType: 'application/json', ...more };
      return brokers.publish('main', message, cancellation);
    },
    /** `seen` gains each message as its handling begins. */
    consume(source, handle = () => true) {
      const stopping = new Lifetime();
      const seen = [];
      const done = brokers.consume(
        'main',
        { concurrency: 4, group: 'test', ready: async () => {}, deadLetter: source.from, ...source },
        async (incoming) => {
          if (stopping.reason) return false;
          const message = { ...incoming, text: Buffer.from(incoming.body).toString() };
          seen.push(message);
          return handle(message, stopping);
        },
        stopping,
      );
      const stop = () => {
        stopping.stop(new Failure('unavailable', 'Stopping.'));
        return done;
      };
      onTestFinished(stop);
      return { seen, stop };
    },
  };
}
