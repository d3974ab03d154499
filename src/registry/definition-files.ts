import type { Stats } from 'node:fs';
import { readdir, stat } from 'node:fs/promises';
import { basename, join } from 'node:path';

export interface DefinitionFile {
  /** The workflow's. */
  name: string;
  path: string;
  /** Changes whenever the file is written or replaced. */
  stamp: string;
}

const EXTENSION = /\.(?:json|ya?ml)$/i;
const TEST_FILE = /\.test\.(?:json|ya?ml)$/i;

export function workflowName(path: string): string {
  return basename(path).replace(EXTENSION, '');
}

/**
 * The definitions in a folder and below it, in the order of their paths. Links are followed. Names that start with a
 * dot are left out: editors keep drafts under them, and Kubernetes a second copy of everything.
 */
export async function listDefinitionFiles(folder: string): Promise<DefinitionFile[]> {
  return listBelow(folder, [identity(await stat(folder))]);
}

async function listBelow(folder: string, ancestors: readonly string[]): Promise<DefinitionFile[]> {
  const names = (await readdir(folder)).filter((name) => !name.startsWith('.') && name !== 'node_modules').sort();
  const found = await Promise.all(
    names.map(async (name): Promise<DefinitionFile[]> => {
      const path = join(folder, name);
      // A dangling link is listed, so that reading it reports what is wrong.
      const stats = await stat(path).catch(() => undefined);
      if (stats?.isDirectory()) {
        return ancestors.includes(identity(stats)) ? [] : listBelow(path, [...ancestors, identity(stats)]);
      }
      if (!EXTENSION.test(name) || TEST_FILE.test(name) || stats?.isFile() === false) return [];
      return [
        { name: workflowName(name), path, stamp: stats ? `${identity(stats)} ${stats.size} ${stats.ctimeMs}` : '' },
      ];
    }),
  );
  return found.flat();
}

function identity({ dev, ino }: Stats): string {
  return `${dev}:${ino}`;
}
