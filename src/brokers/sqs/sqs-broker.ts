import { randomUUID } from 'node:crypto';
import { Agent as HttpAgent } from 'node:http';
import { Agent as HttpsAgent } from 'node:https';
import {
  GetQueueUrlCommand,
  type Message,
  SendMessageCommand,
  type SendMessageCommandInput,
  SQSClient,
  SQSServiceException,
} from '@aws-sdk/client-sqs';
import { withAbortSignal } from '../../base/abort-signal.ts';
import type { SqsConfig } from '../../config/sections/brokers.ts';
import {
  type Broker,
  type Consumer,
  type Handover,
  ID_HEADER,
  type IncomingMessage,
  KEY_HEADER,
  type Publication,
  REASON_HEADER,
  Refusal,
  type Source,
} from '../broker.ts';
import { describeCause } from '../causes.ts';
import { patience } from '../patience.ts';
import { ownHeaders, refuseExchange } from '../publication.ts';
import {
  type Attributes,
  attributesFor,
  bodyText,
  groupIdFor,
  MOST_ATTRIBUTES,
  sendableJson,
  textAttribute,
} from './message-rules.ts';
import { QueueReader } from './queue-reader.ts';

/** Idle connections are dropped before a server would, as a message sent on one that it has just closed is in doubt. */
const AGENT_OPTIONS = { keepAlive: true, timeout: 4000 };

export class SqsBroker implements Broker {
  readonly #client: SQSClient;
  readonly #visibilityTimeout: number;
  readonly #queueUrls = new Map<string, string>();

  constructor({ region, endpoint, credentials, tls, visibilityTimeout }: SqsConfig) {
    this.#visibilityTimeout = visibilityTimeout;
    this.#client = new SQSClient({
      region,
      endpoint,
      credentials: credentials && { ...credentials },
      // A queue's URL can come from data, and must not decide where signed requests go.
      useQueueUrlAsEndpoint: false,
      // The SDK would send a message again after a lost reply.
      maxAttempts: 1,
      requestHandler: {
        httpAgent: new HttpAgent(AGENT_OPTIONS),
        httpsAgent: new HttpsAgent({ ...AGENT_OPTIONS, ...tls }),
        connectionTimeout: patience.connect,
        requestTimeout: patience.request,
        throwOnRequestTimeout: true,
      },
    });
  }

  async publish(message: Publication, handover: Handover): Promise<string> {
    refuseExchange(message);
    const { to, key, contentType, body } = message;
    const headers = ownHeaders(message);
    // SQS allows only ten attributes. A trigger reads a message without a content type as JSON, so that one is left out.
    if (contentType !== 'application/json') headers['content-type'] = contentType;
    if (key !== undefined) headers[KEY_HEADER] = key;
    return this.#send(to, bodyText(body), attributesFor(headers), key, handover);
  }

  async consume(source: Source, consumer: Consumer): Promise<void> {
    const url = await withAbortSignal(consumer.stop, (signal) => this.#queueUrl(source.from, signal));
    await source.ready();
    const queue = { url, visibilityTimeout: this.#visibilityTimeout, concurrency: source.concurrency };
    await new QueueReader(this.#client, queue, consumer, (message) => this.#incoming(message, source)).run();
  }

  async close(): Promise<void> {
    this.#client.destroy();
  }

  #incoming(message: Message, source: Source): IncomingMessage {
    const { Body: body = '', MessageAttributes: attributes = {}, Attributes: facts = {} } = message;
    const id = attributes[ID_HEADER]?.StringValue ?? message.MessageId ?? randomUUID();
    const send = (all: Attributes): Promise<unknown> => this.#send(source.deadLetter, body, all, facts.MessageGroupId);
    return {
      id,
      key: keyOf(facts.MessageGroupId, attributes),
      redelivered: facts.ApproximateReceiveCount !== '1',
      headers: Object.entries(attributes).map(([name, { StringValue, BinaryValue = new Uint8Array() }]) => [
        name,
        StringValue ?? Buffer.from(BinaryValue).toString('base64'),
      ]),
      body: Buffer.from(body),
      async deadLetter(reason) {
        // If the copy would pass a limit of SQS, leave out the id, and then the reason, but nothing of the original.
        const withReason = { ...attributes, [REASON_HEADER]: textAttribute(sendableJson(reason)) };
        const fullest = [{ ...withReason, [ID_HEADER]: textAttribute(id) }, withReason].find(
          (all) => Object.keys(all).length <= MOST_ATTRIBUTES,
        );
        await send(fullest ?? attributes).catch((error: unknown) => {
          if (!(error instanceof Refusal && error.message.startsWith('InvalidParameterValue'))) throw error;
          return send(attributes);
        });
      },
    };
  }

  async #send(queue: string, body: string, attributes: Attributes, key?: string, handover?: Handover): Promise<string> {
    const input: SendMessageCommandInput = {
      QueueUrl: await this.#queueUrl(queue),
      MessageBody: body,
      MessageAttributes: attributes,
    };
    if (queue.endsWith('.fifo')) {
      input.MessageGroupId = groupIdFor(key ?? 'api-bridge');
      // Left to a queue that deduplicates by content, a second message with the same body would vanish.
      input.MessageDeduplicationId = randomUUID();
    }
    const command = new SendMessageCommand(input);
    // The innermost step: credentials have been fetched and the request is signed.
    command.middlewareStack.add(
      (next) => (request) => {
        if (handover && !handover.begin()) throw new Refusal('the sender gave up');
        return next(request);
      },
      { step: 'deserialize', priority: 'low' },
    );
    try {
      return String((await this.#client.send(command)).MessageId);
    } catch (error) {
      throw isCertainlyUndelivered(error) ? new Refusal(describeCause(error)) : error;
    }
  }

  async #queueUrl(queue: string, abortSignal?: AbortSignal): Promise<string> {
    const known = /^https?:\/\//.test(queue) ? queue : this.#queueUrls.get(queue);
    if (known) return known;
    const { QueueUrl = '' } = await this.#client.send(new GetQueueUrlCommand({ QueueName: queue }), { abortSignal });
    this.#queueUrls.set(queue, QueueUrl);
    return QueueUrl;
  }
}

/** The group id, or the publisher's key where the group id is that key's hash. */
function keyOf(groupId: string | undefined, attributes: Attributes): string | undefined {
  const key = attributes[KEY_HEADER]?.StringValue;
  return key !== undefined && groupIdFor(key) === groupId ? key : groupId;
}

/** SQS turned the request down, or no connection was made. */
function isCertainlyUndelivered(error: unknown): boolean {
  if (error instanceof SQSServiceException) return Math.floor((error.$metadata.httpStatusCode ?? 0) / 100) === 4;
  if (error instanceof AggregateError) return error.errors.every(isCertainlyUndelivered);
  const { syscall, code = '', message } = error as NodeJS.ErrnoException;
  return (
    syscall === 'connect' ||
    syscall === 'getaddrinfo' ||
    /CERT|UNABLE_TO_VERIFY/.test(code) ||
    message.includes('did not establish a connection')
  );
}
