import { randomBytes } from 'node:crypto';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Config } from '../config/schema.ts';
import { readTextFile } from '../document/read-file.ts';
import { StartError } from '../failure/start-error.ts';
import { writeDurably } from '../store/file/durable-files.ts';
import { ADMIN_KEY_NAME } from './keys.ts';

export function adminKeyFile(dataFolder: string): string {
  return join(dataFolder, 'admin.key');
}

/** The admin key of a bridge that was given none: made at the first start, and kept in the data folder. */
export async function keptAdminKey(
  { auth, store }: Config,
  dataFolder: string | undefined,
): Promise<string | undefined> {
  if (dataFolder === undefined || auth.keys.some((key) => key.name === ADMIN_KEY_NAME)) return undefined;
  if (store !== undefined) {
    if (auth.keys.length > 0 || auth.oidc) return undefined;
    throw new StartError(
      'Instances that share a database need BRIDGE_ADMIN_KEY, or keys under auth.keys in the configuration.',
    );
  }
  const file = adminKeyFile(dataFolder);
  if (!existsSync(file)) await writeDurably(file, `${randomBytes(32).toString('base64url')}\n`);
  const key = readTextFile(file).trim();
  if (key === '') throw new StartError(`${file} is empty. Delete it to have a new admin key made.`);
  return key;
}
