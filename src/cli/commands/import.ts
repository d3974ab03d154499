import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Command } from 'commander';
import { type Imported, importConductor, type Remark } from '../../conductor/importer.ts';
import { loadConfigOutline } from '../../config/load.ts';
import { formatFindings } from '../../document/excerpt.ts';
import { readTextFile } from '../../document/read-file.ts';
import { SourceDocument } from '../../document/source-document.ts';
import { StartError } from '../../failure/start-error.ts';
import { nameProblem } from '../../registry/names.ts';
import { createCompiler } from '../../service/create-compiler.ts';
import { counted } from '../definition-paths.ts';
import { type ImportOptions, importOpenApi } from '../import-openapi/command.ts';
import { configOption } from '../options.ts';

export function addCommand(program: Command): void {
  const command = program
    .command('import')
    .description("start from an OpenAPI document or another engine's definitions");
  command
    .command('openapi')
    .summary('write a connection, a workflow and a test for one operation')
    .description(
      'Adds a connection to the configuration, unless it has one for this document, and writes a workflow that calls the operation, with a test. It replaces no file and no setting.',
    )
    .argument('<file>', 'the OpenAPI 3 document, in JSON or YAML')
    .requiredOption('--operation <id>', 'its operationId, or its method and path, as in "GET /orders"')
    .option('--connection <name>', "the connection's name (default: from the document's title)")
    .option('-o, --out <folder>', "where the workflow goes (default: the configuration's workflows folder)")
    .addOption(configOption())
    .addHelpText('after', '\nExample:\n  api-bridge import openapi shop.yaml --operation getCustomer')
    .action((file: string, options: ImportOptions) => {
      const { summary, notes } = importOpenApi(file, options);
      process.stdout.write(summary);
      for (const note of notes) process.stderr.write(`note: ${note}\n`);
    });
  command
    .command('conductor')
    .summary('convert Conductor definitions')
    .description(
      'Converts a Conductor definition, or a list of them. What cannot be converted faithfully is refused, and what differs gets a note; both go to stderr.',
    )
    .argument('<file>', 'the Conductor JSON')
    .option('-o, --out <folder>', 'write NAME.json for each definition, instead of printing one')
    .addHelpText('after', '\nExample:\n  api-bridge import conductor all.json --out workflows')
    .action(importFile);
}

function importFile(file: string, { out }: { out?: string }, command: Command): void {
  const results = convert(file);
  if (results.length === 0) throw new StartError(`${file} holds no definition.`);
  if (out === undefined && results.length > 1) {
    command.error(`${file} holds ${results.length} definitions. Name a folder for them with --out.`);
  }
  let converted = 0;
  for (const { name, text, refusals, notes } of results) {
    const problem = text !== undefined && out !== undefined ? save(out, name ?? '', text) : undefined;
    const faults = problem === undefined ? refusals : [{ task: undefined, message: problem }];
    process.stderr.write(
      faults.length > 0 ? lines('refused', name ?? file, faults) : lines('note', name ?? file, notes),
    );
    if (text !== undefined && out === undefined) process.stdout.write(text);
    if (faults.length === 0) converted++;
  }
  if (out !== undefined)
    process.stdout.write(`Wrote ${converted} of ${counted(results.length, 'definition')} to ${out}.\n`);
  if (converted < results.length) process.exitCode = 1;
}

function convert(file: string): Imported[] {
  const text = readTextFile(file);
  const { value, syntaxFindings } = new SourceDocument(text);
  if (value === undefined) throw new StartError(formatFindings(file, syntaxFindings, text));
  const { known, limits } = loadConfigOutline(undefined, {});
  const compiler = createCompiler(known, limits, []);
  return importConductor(value ?? [], (definition) => compiler.compile(definition).findings);
}

/** Says why the definition was not written, if it was not. */
function save(folder: string, name: string, text: string): string | undefined {
  const problem = nameProblem(name);
  if (problem) return problem;
  const path = join(folder, `${name}.json`);
  // It may be an earlier import that has since been edited, or the very file that is being imported.
  if (existsSync(path) && readTextFile(path) !== text) return `${path} holds something else. Move it away first.`;
  try {
    mkdirSync(folder, { recursive: true });
    writeFileSync(path, text);
    return undefined;
  } catch (error) {
    return `${path} cannot be written: ${(error as NodeJS.ErrnoException).code}.`;
  }
}

function lines(kind: string, workflow: string, remarks: readonly Remark[]): string {
  return remarks
    .map(({ task, message }) => `${kind}: ${workflow}${task === undefined ? '' : `, task ${task}`}: ${message}\n`)
    .join('');
}
