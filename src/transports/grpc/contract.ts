import protobuf from 'protobufjs';
import { packageFile } from '../../package-files.ts';
import type { Pair } from './pairs.ts';

export const PROTO_FILE = packageFile('proto/apibridge/v1/bridge.proto');

export function loadService(protoFile: string, name: string): protobuf.Service {
  const root = protobuf.loadSync(protoFile);
  root.resolveAll();
  return root.lookupService(name);
}

export const bridgeService = loadService(PROTO_FILE, 'apibridge.v1.BridgeService');

export interface Method {
  path: string;
  requestType: protobuf.Type;
  responseType: protobuf.Type;
}

export function methodOf(service: protobuf.Service, name: string): Method {
  const method = service.methods[name] as protobuf.Method;
  return {
    path: `/${service.fullName.slice(1)}/${name}`,
    requestType: method.resolvedRequestType as protobuf.Type,
    responseType: method.resolvedResponseType as protobuf.Type,
  };
}

// The messages of the .proto file, as far as they are read here. A field that was left out has its zero value.

export interface ExecuteRequest {
  name: string;
  definition: string;
  method: string;
  path: string;
  body: Uint8Array;
  contentType: string;
  query: Pair[];
  headers: Pair[];
}

export interface TransformRequest {
  payload: Uint8Array;
  sourceFormat: string;
  targetFormat: string;
  lists: string[];
}

export interface ForwardRequest {
  method: string;
  url: string;
  headers: Pair[];
  body: Uint8Array;
  secure: boolean;
  takesPieces: boolean;
}

export interface ForwardResponse {
  status: number;
  headers: Pair[];
  body: Uint8Array;
  bodySize: number | protobuf.Long;
}

export interface Requests {
  Execute: ExecuteRequest;
  Transform: TransformRequest;
  RegisterWorkflow: { name: string; definition: string; expectedVersion: number };
  GetWorkflow: { name: string; version: number };
  ListWorkflows: object;
  DeleteWorkflow: { name: string; expectedVersion: number };
  Forward: ForwardRequest;
  GetLimits: object;
}
