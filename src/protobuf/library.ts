import { createRequire } from 'node:module';
import type Protobuf from 'protobufjs';

const require = createRequire(import.meta.url);
let library: typeof Protobuf | undefined;

/** Loaded on first use. Compiling a definition cannot wait for an `import()`. */
export function protobuf(): typeof Protobuf {
  library ??= require('protobufjs') as typeof Protobuf;
  return library;
}

/** The folder under which protobufjs ships `google/protobuf/descriptor.proto` and a few others. */
export function bundledProtos(): string {
  return require.resolve('protobufjs/package.json').slice(0, -'package.json'.length);
}
