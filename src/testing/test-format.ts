import { z } from 'zod';
import { forwardHeaders } from '../config/sections/forward-headers.ts';
import type { ExactNumber } from '../data/exact-number.ts';
import { type Json, scalarText } from '../data/json.ts';
import { count, duration } from '../document/fields.ts';
import { type FailureCode, failureCodes } from '../failure/codes.ts';
import { errorCodes } from '../protobuf/status-codes.ts';

const json = z.custom<Json>();
const text = z
  .custom<string | number | boolean | ExactNumber>((value) => scalarText(value as Json) !== undefined, 'must be text')
  .transform(String);
const textOrList = z.union([text, z.array(text)], 'must be text, or a list of texts');
const fields = z.record(z.string(), textOrList);
const status = z.int().min(200).max(599);

function headers<T>(value: z.ZodType<T>): z.ZodType<Record<string, T>> {
  return z
    .record(z.string(), value)
    .transform((given) => Object.fromEntries(Object.entries(given).map(([name, item]) => [name.toLowerCase(), item])));
}

const expectedHeaders = headers(textOrList.nullable());
const content = { headers: headers(textOrList).default({}), body: json.optional(), base64: z.base64().optional() };
const oneBody = (message: { body?: Json; base64?: string }): boolean =>
  message.body === undefined || message.base64 === undefined;
const ONE_BODY = 'takes either body or base64';

const times = z.union([count(), z.literal('any')], 'must be a number above zero, or any').default(1);

const request = z
  .strictObject({
    method: z.string().toUpperCase().optional(),
    path: z.string().startsWith('/', 'must begin with /').optional(),
    params: z.record(z.string(), text).default({}),
    query: fields.default({}),
    ...content,
  })
  .refine(oneBody, ONE_BODY);

const upstream = z
  .strictObject({
    request: z.strictObject({
      method: z.string().toUpperCase().optional(),
      url: z.string().regex(/^(?:\/|https?:\/\/|<any>)/, 'must be a whole URL, or a path that begins with /'),
      query: fields.optional(),
      headers: expectedHeaders.optional(),
      body: json.optional(),
      base64: z.string().optional(),
    }),
    response: z
      .strictObject({
        status: z
          .union([status, z.enum(errorCodes)], 'must be a status from 200 to 599, or a gRPC code such as NOT_FOUND')
          .default(200),
        ...content,
        delay: duration().optional(),
      })
      .refine(oneBody, ONE_BODY)
      .optional(),
    error: z.enum(['refused', 'reset', 'hang']).optional(),
    times,
  })
  .refine(({ response, error }) => !response || !error, 'takes either response or error');

const task = z.strictObject({
  name: z.string(),
  domain: z.string().optional(),
  input: json.optional(),
  output: json.default(null),
  delay: duration().optional(),
  error: z.enum(['failed', 'leaseExpired', 'unclaimed']).optional(),
  times,
});

const start = z.strictObject({
  workflow: z.string(),
  version: count().optional(),
  tenant: z.string().optional(),
  input: json.optional(),
  runId: z.string().default('test-run'),
  error: z.literal('refused').optional(),
  times,
});

const publish = z.strictObject({
  broker: z.string(),
  to: z.string(),
  exchange: z.string().optional(),
  key: text.optional(),
  headers: expectedHeaders.optional(),
  body: json.optional(),
  base64: z.string().optional(),
  messageId: z.string().default('test-message'),
  error: z.enum(['refused', 'unconfirmed']).optional(),
  times,
});

const signal = z.strictObject({ key: text, value: json.default(null), delay: duration().optional() });

const entry = z.strictObject({ namespace: text.optional(), key: text, value: json.default(null) });

const pluginStep = z.strictObject({
  step: z.string(),
  fields: z.record(z.string(), json).optional(),
  output: json.default(null),
  error: z.enum(['failed', 'uncertain']).optional(),
  code: z.enum(Object.keys(failureCodes) as FailureCode[]).default('plugin_error'),
  times,
});

/** What a run is given and what answers it: the part of a case that a test run of a draft takes too. */
export const scenarioFields = {
  request: request.prefault({}),
  upstreams: z.array(upstream).optional(),
  tasks: z.array(task).optional(),
  starts: z.array(start).optional(),
  publishes: z.array(publish).optional(),
  signals: z.array(signal).optional(),
  plugins: z.array(pluginStep).optional(),
  state: z.array(entry).optional(),
};

const expectation = z.strictObject({
  status: status.optional(),
  headers: expectedHeaders.optional(),
  body: json.optional(),
  base64: z.string().optional(),
  problem: z.record(z.string(), json).optional(),
  steps: z.record(z.string(), z.enum(['completed', 'failed', 'skipped', 'cancelled'])).optional(),
  signals: z.array(z.strictObject({ key: text, value: json.optional(), id: text.optional() })).optional(),
  state: z.array(entry).optional(),
});

const time = z.iso
  .datetime({ offset: true, error: 'must be a time such as 2026-01-31T09:30:00Z' })
  .transform(Date.parse);

const testCase = z.strictObject({
  name: z.string().min(1),
  caller: z
    .strictObject({ name: z.string().nullable().default('test'), claims: z.record(z.string(), json).default({}) })
    .prefault({}),
  tenant: z
    .strictObject({
      id: z.string().min(1),
      values: z.record(z.string(), json).default({}),
      secrets: z.record(z.string(), z.string()).default({}),
    })
    .optional(),
  background: z.boolean().default(false),
  now: time.optional(),
  scheduledAt: time.optional(),
  taskToDomain: z.record(z.string(), z.string()).optional(),
  ...scenarioFields,
  expect: expectation.prefault({}),
});

export const testFileSchema = z.strictObject({
  workflow: z.string().optional(),
  connections: z
    .record(
      z.string(),
      z.strictObject({ baseUrl: z.url({ protocol: /^(?:http|grpc)s?$/ }), forwardHeaders: forwardHeaders.optional() }),
    )
    .default({}),
  brokers: z.array(z.string()).default([]),
  secrets: z.record(z.string(), z.string()).default({}),
  vars: z.record(z.string(), json).default({}),
  cases: z.array(testCase).min(1),
});

export type TestFile = z.output<typeof testFileSchema>;
export type TestCase = z.output<typeof testCase>;
export type Scenario = Pick<TestCase, keyof typeof scenarioFields>;
export type TestRequest = z.output<typeof request>;
export type ExpectedResult = z.output<typeof expectation>;
export type CannedExchange = z.output<typeof upstream>;
export type CannedTask = z.output<typeof task>;
export type CannedSignal = z.output<typeof signal>;
export type TestEntry = z.output<typeof entry>;
export type CannedStart = z.output<typeof start>;
export type CannedPluginStep = z.output<typeof pluginStep>;
export type CannedPublish = z.output<typeof publish>;
