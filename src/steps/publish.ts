import { z } from 'zod';
import { bufferOf, fingerprintOf, sizeOf } from '../data/files/bytes.ts';
import { formatSize } from '../data/quantities.ts';
import { value } from '../engine/fields.ts';
import { asJson } from '../engine/journal/recordable.ts';
import { MessageBody } from '../engine/message/message-body.ts';
import { compileTextFields, type TextPlace } from '../engine/message/text-fields.ts';
import { defineStep } from '../engine/step-kind.ts';
import { objectOf, TEXT } from '../shapes/shape.ts';
import { checkConfigured, optionalValue, requiredValue, someText } from './field-values.ts';

const messageHeader: TextPlace = {
  name: 'a header',
  takesLists: false,
  textFault: (text) => (/[\r\n]/.test(text) ? 'holds a line break' : undefined),
};

export const publishStep = defineStep({
  type: 'publish',
  summary: 'Publishes a message, and completes when the broker has confirmed it. The output is `{messageId}`.',
  fields: {
    broker: z.string().describe('A broker of the configuration.'),
    to: value().describe('A queue, topic or routing key.'),
    exchange: z.string().min(1).optional().describe('RabbitMQ only. Without it, `to` is a queue.'),
    key: value().optional().describe("Kafka's partition key, or an SQS FIFO queue's message group."),
    headers: value().optional().describe('Headers by name. A Content-Type picks the format of the body.'),
    body: value().describe('The message; JSON by default.'),
  },
  shape: () => objectOf({ messageId: TEXT }),
  compile(fields, compiler) {
    const { broker, exchange } = fields;
    checkConfigured('broker', broker, ['broker'], compiler);
    const brokerType = compiler.known.brokerTypes?.get(broker);
    if (exchange !== undefined && (brokerType === 'kafka' || brokerType === 'sqs')) {
      const message = `Only RabbitMQ has exchanges, and the broker "${broker}" is of type ${brokerType}.`;
      compiler.report({ code: 'invalid_value', path: ['exchange'], message });
    }
    const to = requiredValue(fields.to, someText, ['to'], compiler);
    const key = optionalValue(fields.key, someText, ['key'], compiler);
    const headersOf = fields.headers && compileTextFields(fields.headers, messageHeader, ['headers'], compiler);
    const body = new MessageBody(fields.body, { headers: fields.headers }, ['body'], compiler);
    return {
      writes: true,
      writesOnce: true,
      needsSpelling: body.needsSpelling,
      async run(step) {
        const given = Object.entries(headersOf?.(step) ?? {}) as [string, string][];
        const isType = ([name]: [string, string]): boolean => name.toLowerCase() === 'content-type';
        const type = given.find(isType)?.[1];
        const encoded = body.encode(body.evaluate(step, type) ?? null, type);
        const { responseBody } = step.limits;
        if (typeof encoded.body !== 'string' && sizeOf(encoded.body) > responseBody)
          throw fields.body.refuse(
            `is too large for a message: it passes limits.responseBody (${formatSize(responseBody)})`,
          );
        const headers = { ...step.run.traceHeaders, ...Object.fromEntries(given.filter((header) => !isType(header))) };
        const message = {
          to: to(step),
          exchange,
          key: key(step),
          headers,
          contentType: encoded.contentType,
          body: bufferOf(encoded.body),
        };
        const { messageId } = await step.write(
          (cancellation) => step.ports.publisher.publish(broker, message, cancellation),
          {
            ...asJson<{ messageId: string }>(() => [
              broker,
              message.to,
              message.key ?? '',
              fingerprintOf(encoded.body),
            ]),
            repeat: 'never',
          },
        );
        return { messageId };
      },
    };
  },
});
