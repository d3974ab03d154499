import { readFileSync } from 'node:fs';
import { importConductor } from '../../src/conductor/importer.ts';
import { loadConfigOutline } from '../../src/config/load.ts';
import { createCompiler } from '../../src/service/create-compiler.ts';

const { known, limits } = loadConfigOutline(undefined, {});
const compiler = createCompiler(known, limits, []);

export const importAll = (source) => importConductor(source, (text) => compiler.compile(text).findings);
export const fixturePath = (file) => new URL(`fixtures/${file}`, import.meta.url).pathname;
export const readFixture = (file) => readFileSync(fixturePath(file), 'utf8');

export const task = (ref, type, inputParameters = {}, more = {}) => ({
  name: ref,
  taskReferenceName: ref,
  type,
  inputParameters,
  ...more,
});

export const inline = (ref, expression, input = {}) => task(ref, 'INLINE', { ...input, expression });

export const choose = (ref, on, decisionCases, defaultCase = []) =>
  task(ref, 'SWITCH', { on }, { evaluatorType: 'value-param', expression: 'on', decisionCases, defaultCase });

export const repeat = (ref, loopCondition, loopOver, input = {}, more = {}) =>
  task(ref, 'DO_WHILE', input, { loopCondition, loopOver, ...more });
