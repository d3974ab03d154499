import { findFault, headerPlace } from '../engine/message/text-fields.ts';
import type { HeaderFields } from '../engine/ports/upstream.ts';
import type { StepCompiler, StepContext } from '../engine/step-kind.ts';
import { Failure } from '../failure/failure.ts';
import type { Value } from '../values/value.ts';

/** Adds the caller's headers to those of a step, whose names are in lower case. */
export type HeaderForwarder = (headers: HeaderFields, step: StepContext) => void;

/** Undefined unless the connection has `forwardHeaders` that the step does not name among its `own`. */
export function compileForwarding(
  connection: string | undefined,
  own: Value | undefined,
  { known }: StepCompiler,
): HeaderForwarder | undefined {
  const written = Array.from(own?.fields?.keys() ?? [], (name) => name.toLowerCase());
  const listed = connection === undefined ? undefined : known.forwardHeaders?.get(connection);
  const names = listed?.filter((name) => !written.includes(name));
  if (!names?.length) return undefined;
  return (headers, { run }) => {
    for (const name of names) {
      const text = run.callersHeader(name);
      if (text === undefined || Object.hasOwn(headers, name)) continue;
      const fault = findFault(text, headerPlace);
      if (fault) throw new Failure('invalid_input', `The request's header "${name}" ${fault}.`);
      headers[name] = text;
    }
  };
}
