import { z } from 'zod';
import { count, duration } from '../../document/fields.ts';
import { pem } from '../fields.ts';

const name = (): z.ZodString => z.string().min(1);

const tls = z
  .strictObject({
    ca: pem().optional().describe("The authorities to trust instead of the system's."),
    cert: pem().optional().describe('A client certificate.'),
    key: pem().optional().describe("The client certificate's private key."),
  })
  .refine(({ cert, key }) => (cert === undefined) === (key === undefined), 'needs both cert and key, or neither');

const rabbitmq = z
  .strictObject({
    type: z.literal('rabbitmq').describe('RabbitMQ.'),
    url: z
      .string()
      .refine((url) => /^amqps?:\/\/[^/]/.test(url) && URL.canParse(url), 'must be an amqp:// or amqps:// URL')
      .describe('`amqp://user:password@host:5672/vhost`, or `amqps://` for TLS.'),
    tls: tls.optional().describe('Certificates for an `amqps://` URL.'),
  })
  .refine((broker) => !broker.tls || broker.url.startsWith('amqps:'), {
    path: ['tls'],
    message: 'needs an amqps:// URL; with amqp:// nothing is encrypted',
  });

const kafka = z.strictObject({
  type: z.literal('kafka').describe('Apache Kafka.'),
  brokers: z
    .array(z.string().refine((address) => /^[\w.-]+:\d{1,5}$/.test(address), 'must be host:port'))
    .min(1)
    .describe('Bootstrap servers, each as `host:port`.'),
  tls: z
    .union([z.boolean(), tls])
    .default(false)
    .describe("`true` for TLS with the system's authorities, or certificates."),
  sasl: z
    .strictObject({
      mechanism: z.enum(['plain', 'scram-sha-256', 'scram-sha-512']).describe('The SASL mechanism.'),
      username: name().describe('The user, or the API key.'),
      password: name().describe('Its secret.'),
    })
    .optional()
    .describe('Signs in to the cluster.'),
});

const sqs = z
  .strictObject({
    type: z.literal('sqs').describe('Amazon SQS.'),
    region: name().describe('Such as `us-west-2`.'),
    endpoint: z
      .url({ protocol: /^https?$/ })
      .optional()
      .describe("A URL to use instead of the region's own."),
    credentials: z
      .strictObject({
        accessKeyId: name().describe('The access key id.'),
        secretAccessKey: name().describe('The secret access key.'),
        sessionToken: name().optional().describe('For temporary credentials.'),
      })
      .optional()
      .describe("By default the AWS SDK's own sources: the environment, a profile, or the machine's role."),
    tls: tls.optional().describe('Certificates for an `https://` endpoint.'),
    visibilityTimeout: duration()
      .refine((time) => time >= 1000 && time <= 3_600_000, 'must be between 1s and 1h')
      .prefault('30s')
      .describe('How soon a message comes back after a crash. It is renewed while a run lasts.'),
  })
  .refine((broker) => !broker.tls || !broker.endpoint?.startsWith('http:'), {
    path: ['tls'],
    message: 'needs an https:// endpoint; with http:// nothing is encrypted',
  });

export const brokerSection = z.discriminatedUnion('type', [rabbitmq, kafka, sqs]);

export const triggerSection = z
  .strictObject({
    broker: name().describe('One of `brokers`.'),
    from: name().describe('The queue or topic to read.'),
    workflow: name().describe('The workflow that each message starts.'),
    deadLetter: name().describe('The queue or topic that takes the messages whose run failed.'),
    attempts: count().default(1).describe('How often the run of a message is tried, as long as it has not written.'),
    concurrency: count().max(10_000).default(8).describe('Messages handled at once, per instance.'),
    group: name().optional().describe('The Kafka consumer group. By default `api-bridge.FROM.WORKFLOW`.'),
  })
  .refine((trigger) => trigger.deadLetter !== trigger.from, {
    path: ['deadLetter'],
    message: 'must differ from "from", or a failed message would go round for ever',
  });

export const tracePublishSection = z
  .strictObject({
    broker: name().describe('One of `brokers`.'),
    exchange: name().optional().describe('A RabbitMQ topic exchange. The routing key is `run.STATE.WORKFLOW`.'),
    to: name().optional().describe('A queue or topic; with `exchange`, a fixed routing key.'),
  })
  .refine(({ exchange, to }) => exchange !== undefined || to !== undefined, 'needs "exchange" or "to"');

export type BrokerConfig = z.output<typeof brokerSection>;
export type RabbitConfig = z.output<typeof rabbitmq>;
export type KafkaConfig = z.output<typeof kafka>;
export type SqsConfig = z.output<typeof sqs>;
export type TriggerConfig = z.output<typeof triggerSection>;
export type TracePublishConfig = z.output<typeof tracePublishSection>;
