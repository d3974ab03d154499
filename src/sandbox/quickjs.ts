import variant from '@jitl/quickjs-wasmfile-release-sync';
import {
  newQuickJSWASMModuleFromVariant,
  newVariant,
  type QuickJSSyncVariant,
  type QuickJSWASMModule,
} from 'quickjs-emscripten-core';
import type { ScriptMemory } from './memory.ts';

export function loadQuickJs(wasmMemory: ScriptMemory): Promise<QuickJSWASMModule> {
  // The package gives its CommonJS types for its ES module too, in which the default export is one level further down.
  return newQuickJSWASMModuleFromVariant(newVariant(variant as unknown as QuickJSSyncVariant, { wasmMemory }));
}
