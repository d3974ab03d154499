import { statSync } from 'node:fs';
import { basename } from 'node:path';
import { readTextFile } from '../document/read-file.ts';
import { StartError } from '../failure/start-error.ts';
import { listDefinitionFiles, workflowName } from '../registry/definition-files.ts';

export interface NamedFile {
  name: string;
  path: string;
}

/** Files beside definitions that are none: they are passed over in a folder, and by a shell's `*.yaml`. */
const OTHER_FILE = /^(?:bridge\.(?:ya?ml|json)|package(?:-lock)?\.json|tsconfig\.json|.*\.test\.(?:ya?ml|json))$/i;

/** The definitions that the paths of a command line stand for: files, and whatever is in folders. */
export async function expandPaths(paths: readonly string[]): Promise<NamedFile[]> {
  const files = await Promise.all(
    paths.map((path) =>
      statSync(path, { throwIfNoEntry: false })?.isDirectory()
        ? listDefinitionFiles(path).then((found) => found.filter((file) => !isOpenApi(file.path)))
        : [{ name: workflowName(path), path }],
    ),
  );
  const definitions = files.flat().filter(({ path }) => !OTHER_FILE.test(basename(path)));
  if (definitions.length === 0)
    throw new StartError(`There is no workflow definition (.yaml, .yml or .json) in ${paths.join(', ')}.`);
  return [...new Map(definitions.map((file) => [file.path, file])).values()];
}

/** An upstream's document may lie beside the workflows. No definition has that key. */
function isOpenApi(path: string): boolean {
  try {
    const text = readTextFile(path);
    return /^["']?openapi["']?:/m.test(text) || (text.includes('"openapi"') && 'openapi' in JSON.parse(text));
  } catch {
    // What is wrong with it is reported when it is read as a definition.
    return false;
  }
}

/** Two files with one name would be one workflow, the second replacing the first. */
export function nameClashes(files: readonly NamedFile[]): string[] {
  const firstPaths = new Map<string, string>();
  return files.flatMap(({ name, path }) => {
    const first = firstPaths.get(name);
    if (first !== undefined) return `${path}: its name, "${name}", is also that of ${first}.`;
    firstPaths.set(name, path);
    return [];
  });
}

export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}
