import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { NamespaceBase, Root, Service } from 'protobufjs';
import { readTextFile } from '../document/read-file.ts';
import { StartError } from '../failure/start-error.ts';
import { layoutOf } from './layout.ts';
import { bundledProtos, protobuf } from './library.ts';
import { RpcMethod } from './rpc-method.ts';

/** By full name, such as `shop.v1.Stock/Get`. */
export type RpcMethods = ReadonlyMap<string, RpcMethod>;

/** The part of `google.rpc.Status` that an error's trailers do not hold already. */
const ERROR_DETAILS = `syntax = "proto3"; package apibridge.upstream;
  message ErrorDetails { repeated google.protobuf.Any details = 3; }`;
const LAST_FIELD_NUMBER = 2 ** 29 - 1;

/** The methods in some .proto files and in those that they import. Throws a StartError that says where a fault is. */
export function readProtos(files: readonly string[]): RpcMethods {
  const { Root, common, parse } = protobuf();
  const root = new Root();
  const folders = [...new Set(files.flatMap(foldersAbove))];
  const read = new Set<string>();
  const notFound: string[] = [];

  function addImport(name: string, importer: string): void {
    const builtIn = common.get(name);
    if (builtIn && !read.has(name)) root.addJSON(builtIn.nested ?? {});
    if (builtIn) return void read.add(name);
    const file = [...folders, dirname(importer), bundledProtos()].map((folder) => join(folder, name)).find(existsSync);
    // Many imports only define options. One that is needed shows as a type that is missing.
    if (file) addFile(file);
    else notFound.push(name);
  }

  function addFile(file: string): void {
    if (read.has(file)) return;
    read.add(file);
    const text = readTextFile(file);
    const { imports = [], weakImports = [] } = orStop(file, () => parse(text, root, { keepCase: true }));
    for (const name of [...imports, ...weakImports]) addImport(name, file);
  }

  addImport('google/protobuf/any.proto', '');
  parse(ERROR_DETAILS, root);
  for (const file of files) addFile(file);
  const advice = notFound.length > 0 ? ` These imports were not found: ${[...new Set(notFound)].join(', ')}.` : '';
  orStop(files.join(', '), () => root.resolveAll(), advice);
  orStop(files.join(', '), () => checkFields(root));
  const methods = methodsIn(root);
  if (methods.size === 0) throw new StartError(`${files.join(', ')} defines no service with a method.${advice}`);
  return methods;
}

/** The library lets these pass, and no message with such a field could be read. */
function checkFields(namespace: NamespaceBase): void {
  const { Namespace, Type } = protobuf();
  const slots = namespace instanceof Type ? layoutOf(namespace).slots : [];
  for (const { id, fullName, options } of namespace instanceof Type ? namespace.fieldsArray : []) {
    const [name, jsonName] = [fullName.slice(1), options?.json_name];
    if (id < 1 || id > LAST_FIELD_NUMBER)
      throw new Error(`the number of ${name} must be from 1 to ${LAST_FIELD_NUMBER}`);
    if (jsonName === undefined) continue;
    if (typeof jsonName !== 'string' || slots.some((slot) => slot.id !== id && slot.jsonName === jsonName))
      throw new Error(`the json_name of ${name} must be text, and not the name of another field`);
  }
  for (const each of namespace.nestedArray) if (each instanceof Namespace) checkFields(each);
}

function methodsIn(root: Root): RpcMethods {
  const details = root.lookupType('apibridge.upstream.ErrorDetails');
  const methods = servicesIn(root).flatMap((service) =>
    service.methodsArray.map((each) => new RpcMethod(each, details)),
  );
  return new Map(methods.map((method) => [method.name, method]));
}

function servicesIn(namespace: NamespaceBase): Service[] {
  const { Namespace, Service } = protobuf();
  return namespace.nestedArray.flatMap((each) =>
    each instanceof Service ? [each] : each instanceof Namespace ? servicesIn(each) : [],
  );
}

/** An import's path starts at the top of a tree of .proto files, which may be any of these. */
function foldersAbove(path: string): string[] {
  const folder = dirname(path);
  return folder === path ? [] : [folder, ...foldersAbove(folder)];
}

function orStop<T>(place: string, work: () => T, advice = ''): T {
  try {
    return work();
  } catch (error) {
    const [, cause, line] = /^(.*?)(?: \(line (\d+)\))?$/s.exec((error as Error).message) ?? [];
    throw new StartError(`${place}${line ? `:${line}` : ''}: This is not valid protobuf: ${cause}.${advice}`);
  }
}
