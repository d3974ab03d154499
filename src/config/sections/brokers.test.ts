import { expect, test } from 'vitest';
import { validate } from '../../document/validate.ts';
import { brokerSection, tracePublishSection, triggerSection } from './brokers.ts';

const pem = '-----BEGIN CERTIFICATE-----';
const trigger = { broker: 'b', from: 'orders', workflow: 'w' };

test.each([
  [brokerSection, { type: 'rabitmq' }, 'must be one of: rabbitmq, kafka, sqs'],
  [brokerSection, { type: 'rabbitmq', url: 'http://user:secret@host' }, 'amqp:// or amqps://'],
  [brokerSection, { type: 'rabbitmq', url: 'amqp://user:secret@host', tls: { ca: pem } }, 'nothing is encrypted'],
  [brokerSection, { type: 'kafka', brokers: ['host'] }, 'host:port'],
  [brokerSection, { type: 'kafka', brokers: ['host:9092'], tls: { cert: pem } }, 'both cert and key'],
  [brokerSection, { type: 'sqs', region: 'r', visibilityTimeout: '10ms' }, 'between 1s and 1h'],
  [triggerSection, trigger, '"deadLetter" is required'],
  [triggerSection, { ...trigger, deadLetter: 'orders' }, 'must differ'],
  [tracePublishSection, { broker: 'b' }, '"exchange" or "to"'],
])('names the mistake in setting %#', (schema, input, complaint) => {
  const { mistakes } = validate(schema, input);
  expect(mistakes).toMatchObject([{ message: expect.stringContaining(complaint) }]);
  expect(JSON.stringify(mistakes)).not.toContain('secret');
});
