import { defineStep, type StepCompiler } from '../../engine/step-kind.ts';
import { Failure } from '../../failure/failure.ts';
import { metadataFault } from '../../protobuf/metadata-rules.ts';
import { httpStep } from '../http/http-step.ts';
import { asHttpFields } from './as-http.ts';
import { type GrpcFields, grpcFields } from './fields.ts';
import { grpcShape } from './grpc-shape.ts';
import { checkMessageEarly } from './message.ts';

/**
 * An http step that posts JSON, so retries, keys, the journal and tests are the very same code. Only the transport
 * knows of protobuf: it sends the message that comes with the request, and gives the answer back as JSON and a status.
 */
export const grpcStep = defineStep({
  type: 'grpc',
  summary: 'Calls a unary gRPC method. The output is its reply.',
  fields: grpcFields,
  shape: grpcShape,
  compile(fields, compiler) {
    const { target, input } = fields;
    const method = compiler.known.protos?.get(target.connection)?.get(target.method);
    checkFields(fields, compiler);
    if (method && input?.message) checkMessageEarly(method, input.message, compiler);
    const action = httpStep.compile(asHttpFields(fields, method), compiler);
    const traced = { method: 'gRPC', url: target.method, connection: target.connection };
    if (method && !method.streams) return { ...action, traced };
    // The workflow was saved under an earlier .proto file, and its other steps may still work.
    const detail = `The connection "${target.connection}" has no unary method "${target.method}".`;
    return { ...action, traced, run: () => Promise.reject(new Failure('unusable_value', detail, { harmless: true })) };
  },
});

function checkFields({ input, paginate, perBatch }: GrpcFields, compiler: StepCompiler): void {
  const refuse = (path: string[], message: string): void => compiler.report({ code: 'invalid_value', path, message });
  for (const [name, { isConstant, source }] of input?.headers?.fields ?? []) {
    const fault = metadataFault(name.toLowerCase(), isConstant ? String(source) : undefined);
    if (fault) refuse(['input', 'headers', name], `The header "${name}" ${fault}.`);
  }
  if (perBatch && !paginate) refuse(['perBatch'], '"perBatch" needs "paginate".');
}
