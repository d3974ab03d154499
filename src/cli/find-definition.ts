import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { listDefinitionFiles } from '../registry/definition-files.ts';
import { nameProblem } from '../registry/names.ts';

/** The file of the workflow `name`: in the folder `beside`, or else anywhere under `folder`. */
export async function findDefinition(name: string, beside: string, folder?: string): Promise<string | undefined> {
  if (nameProblem(name)) return undefined;
  const sibling = ['yaml', 'yml', 'json'].map((extension) => join(beside, `${name}.${extension}`)).find(existsSync);
  if (sibling || folder === undefined || !existsSync(folder)) return sibling;
  return (await listDefinitionFiles(folder)).find((each) => each.name === name)?.path;
}
