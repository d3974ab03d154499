import type { Mistake, Path } from '../../document/finding.ts';
import { nearestName } from '../../document/nearest.ts';
import type { StepShapes } from '../../engine/step-shapes.ts';
import { shapeOfMessage } from '../../protobuf/message-shape.ts';
import type { Misfit } from '../../protobuf/misfit.ts';
import type { RpcMethod } from '../../protobuf/rpc-method.ts';
import { listOf, mapOf, NEVER, objectOf, type Shape, TEXT, UNKNOWN, union } from '../../shapes/shape.ts';
import { EMPTY_SCOPE } from '../../values/compiled-value.ts';
import type { Value } from '../../values/value.ts';
import { outputShape } from '../http/contract/http-shape.ts';
import type { GrpcFields } from './fields.ts';
import { describeMisfit, leavesOf, misfitAt } from './message.ts';

const AT_MESSAGE = ['input', 'message'];
const ERROR = objectOf({ code: TEXT, message: TEXT, details: listOf(mapOf(UNKNOWN)) });

/** Checks a grpc step against its connection's .proto files, and gives its output. */
export function grpcShape(fields: GrpcFields, flow: StepShapes): Shape {
  const { target, input, paginate, acceptStatus = [] } = fields;
  flow.uses({ connection: target.connection });
  const method = findMethod(target, flow);
  if (!method) return outputShape(fields, UNKNOWN, flow);
  flow.uses({ connection: target.connection, operation: method.name });
  // An outputSchema excuses none of this: whatever the .proto files lack cannot be sent.
  if (input?.message) checkMessage(input.message, method, flow);
  const misfit = paginate && misfitAt(method, paginate.param.split('.'), null);
  if (misfit) flow.report({ ...mistakeOf(misfit), path: ['paginate', 'param'], atKey: false });
  const reply = union([shapeOfMessage(method.response, 'received'), acceptStatus.length > 0 ? ERROR : NEVER]);
  return outputShape(fields, reply, flow);
}

function findMethod({ connection, method: name }: GrpcFields['target'], flow: StepShapes): RpcMethod | undefined {
  const methods = flow.known.protos?.get(connection);
  const method = methods?.get(name);
  if (method?.streams === false || !flow.known.connections.includes(connection)) return method;
  const report = (message: string, suggestion?: string): undefined =>
    void flow.report({ code: 'unknown_operation', path: ['target', 'method'], message, suggestion });
  if (!methods) return report(`The connection "${connection}" has no "proto", so it has no gRPC methods.`);
  if (method) return report(`${name} streams, and a grpc step makes only unary calls.`);
  const names = [...methods.keys()];
  const withDots = (each: string): string => `.${each.replaceAll('/', '.')}`.replace('..', '.');
  const meant = names.find((each) => withDots(each).endsWith(withDots(name))) ?? nearestName(name, names);
  return report(`The .proto files of "${connection}" have no method "${name}".`, meant);
}

/** What is written out is tried on the encoder itself, which knows more than a shape does, such as an enum's names. */
function checkMessage(message: Value, method: RpcMethod, flow: StepShapes): void {
  const given = flow.of(message);
  const misfits = [...leavesOf(message)].flatMap(({ path, value }) => {
    const misfit = tryOut(value, path, method);
    return misfit && (value.isConstant || misfit.isUnknownField) ? [misfit] : [];
  });
  const rivals = misfits.length === 0 && message.isConstant ? tryOut(message, [], method) : undefined;
  const mistakes = new Map(
    [...misfits, ...(rivals ? [rivals] : [])].map((misfit) => [misfit.path.join(), mistakeOf(misfit)]),
  );
  for (const mistake of mistakes.values()) flow.report(mistake);
  if (mistakes.size === 0)
    flow.fit(given, shapeOfMessage(method.request, 'sent'), AT_MESSAGE, `The request of ${method.name}`);
}

function tryOut(value: Value, path: Path, method: RpcMethod): Misfit | undefined {
  try {
    return misfitAt(method, path, value.isConstant ? (value.evaluate(EMPTY_SCOPE) ?? null) : null);
  } catch {
    // A constant that cannot be worked out is not the message's mistake.
    return undefined;
  }
}

function mistakeOf(misfit: Misfit): Mistake {
  const { isUnknownField, path, suggestion } = misfit;
  const code = isUnknownField ? 'unknown_field' : 'wrong_type';
  return { code, path: [...AT_MESSAGE, ...path], atKey: isUnknownField, message: describeMisfit(misfit), suggestion };
}
