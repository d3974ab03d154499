import { sleep } from '../base/cancellation.ts';
import type { Clock } from '../base/clock.ts';
import { definedFields } from '../base/defined-fields.ts';
import type { Json, JsonObject } from '../data/json.ts';
import type { Background, ChildRun, TaskWait, WorkerTask } from '../engine/ports/background.ts';
import type { OutgoingMessage, Publisher } from '../engine/ports/publisher.ts';
import { Failure } from '../failure/failure.ts';
import { onlyNamed } from './compare.ts';
import type { Comparison, ExpectedCalls } from './expected-calls.ts';
import { bodyInBase64, bodyLike, expectedBody, headerValues, type Message } from './messages.ts';
import type { CannedPublish, CannedStart, CannedTask } from './test-format.ts';

export interface ExpectedWork {
  tasks: ExpectedCalls<CannedTask>;
  starts: ExpectedCalls<CannedStart>;
  publishes: ExpectedCalls<CannedPublish>;
}

/** Answers from a test's `tasks`, `starts` and `publishes`, and reaches no worker, store or broker. */
export class CannedWork implements Background, Publisher {
  readonly #expected: ExpectedWork;
  readonly #clock: Clock;

  constructor(expected: ExpectedWork, clock: Clock) {
    this.#expected = expected;
    this.#clock = clock;
  }

  async task(task: WorkerTask, { cancellation, whileUnclaimed }: TaskWait): Promise<Json> {
    const call = describeTask(task);
    const entry = this.#expected.tasks.take(
      ({ name, domain, input }) => beside(definedFields({ name, domain, input }), call),
      () => call,
    );
    if (!entry) throw new Failure('task_failed', 'No canned task matches this one.', { harmless: true });
    if (entry.error === 'unclaimed') {
      await sleep(Infinity, this.#clock, whileUnclaimed).catch((reason: Failure) => {
        throw reason.with({ harmless: true });
      });
    }
    await sleep(entry.delay ?? 0, this.#clock, cancellation);
    if (entry.error === 'failed') throw new Failure('task_failed', 'The test fails this task.', { harmless: true });
    if (entry.error === 'leaseExpired') throw new Failure('task_lease_expired', "The test ends this task's lease.");
    return entry.output;
  }

  async start(child: ChildRun): Promise<string> {
    const call = describeStart(child);
    const entry = this.#expected.starts.take(
      ({ workflow, version, tenant, input }) => beside(definedFields({ workflow, version, tenant, input }), call),
      () => call,
    );
    if (entry && !entry.error) return entry.runId;
    const detail = entry ? 'The test refuses this start.' : 'No canned start matches this one.';
    throw new Failure('unavailable', detail, { harmless: true });
  }

  async publish(broker: string, message: OutgoingMessage): Promise<{ messageId: string }> {
    const call = describePublish(broker, message);
    const entry = this.#expected.publishes.take(
      ({ broker, to, exchange, key, headers, body, base64 }) =>
        beside(definedFields({ broker, to, exchange, key, headers, body, base64 }), {
          ...call,
          headers: onlyNamed(headers ?? {}, call.headers as JsonObject),
          body: bodyLike(body ?? null, asMessage(message)),
          base64: bodyInBase64(asMessage(message)),
        }),
      () => call,
    );
    if (entry && !entry.error) return { messageId: entry.messageId };
    const detail = entry ? 'The test fails this message.' : 'No canned publish matches this one.';
    throw new Failure('publish_failed', detail, { harmless: entry?.error !== 'unconfirmed' });
  }
}

export function describeTask({ name, domain, input }: WorkerTask): JsonObject {
  return definedFields({ name, domain, input });
}

export function describeStart({ workflow, version, tenant, input }: ChildRun): JsonObject {
  return definedFields({ workflow, version, tenant: tenant?.chosen?.id ?? tenant?.inherited, input });
}

export function describePublish(broker: string, message: OutgoingMessage): JsonObject {
  const { to, exchange, key } = message;
  const headers = Object.entries(message.headers).map(([name, value]) => [name.toLowerCase(), value]);
  const body = expectedBody(asMessage(message));
  return definedFields({ broker, to, exchange, key, headers: headerValues(Object.fromEntries(headers)), ...body });
}

function asMessage({ contentType, body }: OutgoingMessage): Message {
  return { headers: { 'content-type': contentType }, body };
}

function beside(expected: JsonObject, call: JsonObject): Comparison {
  return [expected, onlyNamed(expected, call)];
}
