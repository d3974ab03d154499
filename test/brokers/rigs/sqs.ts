import { randomUUID } from 'node:crypto';
import { SQS } from '@aws-sdk/client-sqs';
import { buildApp } from 'fauxqs';
import { onTestFinished } from 'vitest';
import { tcpProxy } from '../../support/tcp-proxy.ts';
import { breaksSqsRules } from './sqs-rules.ts';

// A function, as the SDK marks the credentials that it is given.
const account = () => ({ region: 'us-east-1', credentials: { accessKeyId: 'test', secretAccessKey: 'test' } });

/** fauxqs on loopback, made as strict as SQS, behind a proxy. */
export async function sqsRig() {
  const app = buildApp({ logger: false });
  app.addHook('preHandler', async ({ headers, body }, reply) => {
    if (!/\.SendMessage(?:Batch)?$/.test(headers['x-amz-target'])) return;
    if ((body.Entries ?? [body]).some(breaksSqsRules)) {
      return reply.code(400).send({ __type: 'com.amazonaws.sqs#InvalidParameterValue' });
    }
  });
  const endpoint = await app.listen({ host: '127.0.0.1', port: 0 });
  const client = new SQS({ ...account(), endpoint, useQueueUrlAsEndpoint: false });
  onTestFinished(() => {
    client.destroy();
    app.server.close();
    app.server.closeAllConnections();
  });
  const proxy = await tcpProxy(endpoint);
  const urls = new Map();
  return {
    config: { type: 'sqs', ...account(), endpoint: proxy.url, visibilityTimeout: '2s' },
    proxy,
    async queue({ fifo = false } = {}) {
      const QueueName = `queue-${randomUUID()}${fifo ? '.fifo' : ''}`;
      const Attributes = fifo ? { FifoQueue: 'true', ContentBasedDeduplication: 'true' } : {};
      urls.set(QueueName, (await client.createQueue({ QueueName, Attributes })).QueueUrl);
      return QueueName;
    },
    async send(queue, messages) {
      const entries = messages.map(({ body, headers = {} }, index) => ({
        Id: String(index),
        MessageBody: body,
        MessageAttributes: mapValues(headers, (text) => ({ DataType: 'String', StringValue: text })),
      }));
      while (entries.length > 0)
        await client.sendMessageBatch({ QueueUrl: urls.get(queue), Entries: entries.splice(0, 10) });
    },
    /** Takes what is visible. */
    async read(queue) {
      const wanted = { MaxNumberOfMessages: 10, MessageAttributeNames: ['All'], VisibilityTimeout: 600 };
      const { Messages = [] } = await client.receiveMessage({ QueueUrl: urls.get(queue), ...wanted });
      const messages = Messages.map(({ Body, MessageAttributes = {} }) => ({
        body: Body,
        headers: mapValues(MessageAttributes, (attribute) => attribute.StringValue),
      }));
      return messages.length === 0 ? [] : [...messages, ...(await this.read(queue))];
    },
  };
}

const mapValues = (object, change) =>
  Object.fromEntries(Object.entries(object).map(([key, value]) => [key, change(value)]));
