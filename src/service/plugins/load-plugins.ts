import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import type { Config } from '../../config/schema.ts';
import { isDefinedStep, type StepKind } from '../../engine/step-kind.ts';
import { messageOf } from '../../failure/message-of.ts';
import { StartError } from '../../failure/start-error.ts';
import type { ExpressionFunction } from '../../values/value.ts';
import { isDefinedFunction } from './define-function.ts';

/** What `defineStep` or `defineFunction` gives. */
export type Extension = StepKind | ExpressionFunction;

/** Imports each plugin, and gives the steps and functions among its exports. Rejects with a StartError. */
export async function loadPlugins(plugins: Config['plugins']): Promise<Extension[]> {
  const extensions: Extension[] = [];
  for (const [index, { name, from }] of plugins.entries()) {
    try {
      extensions.push(...extensionsIn(await import(await locate(name, from))));
    } catch (error) {
      throw new StartError(
        `The plugin "${name}" (plugins[${index}] in the configuration) cannot be loaded: ${messageOf(error)}`,
      );
    }
  }
  return extensions;
}

async function locate(name: string, from: string): Promise<string> {
  const file = resolve(from, name);
  if (/\.[cm]?js$/.test(name) && existsSync(file)) return pathToFileURL(file).href;
  if (/^[./]/.test(name)) throw new Error(`there is no .js, .mjs or .cjs file at ${file}.`);
  const resolver = await import('import-meta-resolve');
  return resolver.resolve(name, pathToFileURL(join(from, '/')).href);
}

function extensionsIn(exported: object): Extension[] {
  const objects = [...new Set(Object.values(exported).flat())].filter(
    (each) => typeof each === 'object' && each !== null,
  );
  const extensions = objects.filter((each) => isDefinedStep(each) || isDefinedFunction(each));
  if (objects.some((each) => !extensions.includes(each) && ('compile' in each || 'call' in each))) {
    throw new Error(
      'it exports a step or function that was not made with defineStep or defineFunction of the copy of api-bridge-engine that is running.',
    );
  }
  if (extensions.length === 0) throw new Error('it exports nothing made with defineStep or defineFunction.');
  return extensions;
}
