import type { HeaderFields } from '../../engine/ports/upstream.ts';
import type { InspectedExchange, Inspection, RunTrace } from '../../engine/trace.ts';
import { isCredentialName } from '../../upstream/credentials.ts';
import { MASKED, Mask } from './mask.ts';
import { credentialsIn, type Seen } from './seen-credentials.ts';

/** The word before a token is no secret, and a workflow may look for it. */
const SCHEME = /^(?:bearer|basic|token) +(?=\S{8,}$)/i;

/** A mask for `secrets`, and for whatever looks like a credential in `messages`, wherever else it then appears. */
export function maskFor(secrets: readonly string[], messages: readonly Seen[]): Mask {
  return new Mask([...secrets, ...messages.flatMap(credentialsIn)].map((secret) => secret.replace(SCHEME, '')));
}

export function messagesIn({ steps }: RunTrace): Seen[] {
  const exchanges = steps.flatMap((step) => step.inspection?.exchanges ?? []);
  return exchanges.flatMap(({ request, response }) => (response ? [request, response] : [request]));
}

export function maskTrace(trace: RunTrace, mask: Mask): RunTrace {
  const steps = trace.steps.map((step) => ({
    ...step,
    url: step.url && mask.text(step.url),
    inspection: step.inspection && maskInspection(step.inspection, mask),
    error: step.error && { ...step.error, detail: mask.text(step.error.detail) },
  }));
  return { ...trace, error: trace.error && { ...trace.error, detail: mask.text(trace.error.detail) }, steps };
}

export function maskHeaders(headers: HeaderFields, mask: Mask): HeaderFields {
  const masked = Object.entries(headers).map(([name, value]) => [
    name,
    value && (isCredentialName(name) ? schemeOf(name, value) + MASKED : mask.json(value)),
  ]);
  return Object.fromEntries(masked);
}

function schemeOf(name: string, value: string | string[]): string {
  return (/authorization$/i.test(name) && /^[a-z]{1,12} (?=\S+$)/i.exec(String(value))?.[0]) || '';
}

function maskInspection({ output, message, exchanges, logs }: Inspection, mask: Mask): Inspection {
  return {
    output: output === undefined ? undefined : mask.json(output),
    message: message && mask.text(message),
    exchanges: exchanges.map((exchange) => maskExchange(exchange, mask)),
    logs: logs.map((line) => mask.start(line)),
  };
}

function maskExchange({ request, response, ...rest }: InspectedExchange, mask: Mask): InspectedExchange {
  return {
    ...rest,
    request: {
      ...request,
      url: mask.text(request.url),
      headers: maskHeaders(request.headers, mask),
      body: request.body && mask.text(request.body),
    },
    response: response && {
      ...response,
      headers: maskHeaders(response.headers, mask),
      body: response.truncated ? mask.start(response.body) : mask.text(response.body),
    },
  };
}
