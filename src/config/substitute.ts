import { resolve } from 'node:path';
import { isJsonObject, type Json } from '../data/json.ts';
import type { Mistake, Path } from '../document/finding.ts';
import { readTextFile } from '../document/read-file.ts';

export type Environment = Readonly<Record<string, string | undefined>>;

export interface Substitution {
  /** A placeholder that cannot be filled is left standing, and is among the mistakes. */
  value: Json;
  mistakes: Mistake[];
  /** The texts that held a placeholder. */
  places: Path[];
}

const PLACEHOLDER = /\$(\$?)\{([^}]*)\}/g;

/** Fills in `${env.NAME}`, `${env.NAME:-default}` and `${file.PATH}`. What they give is text, and is never searched again. */
export function substitute(written: Json, env: Environment, folder: string): Substitution {
  const mistakes: Mistake[] = [];
  const places: Path[] = [];
  const fill = (value: Json, path: Path): Json => {
    if (Array.isArray(value)) return value.map((item, index) => fill(item, [...path, index]));
    if (isJsonObject(value))
      return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, fill(item, [...path, key])]));
    if (typeof value !== 'string' || !value.includes('${')) return value;
    places.push(path);
    return value.replace(PLACEHOLDER, (whole, escaped: string, name: string) => {
      try {
        return escaped ? whole.slice(1) : look(name.trim(), env, folder);
      } catch (error) {
        mistakes.push({ code: 'unknown_name', path, message: (error as Error).message });
        return whole;
      }
    });
  };
  return { value: fill(written, []), mistakes, places };
}

function look(placeholder: string, env: Environment, folder: string): string {
  // Editors end a file with a line break that is no part of the secret.
  if (placeholder.startsWith('file.'))
    return readTextFile(resolve(folder, placeholder.slice(5))).replace(/[\r\n]+$/, '');
  const [, name, fallback] = /^env\.(.*?)(?:\s*:-\s*(.*))?$/s.exec(placeholder) ?? [];
  if (name === undefined)
    throw new Error('Only ${env.NAME} and ${file.PATH} work in the configuration. For the text ${ itself, write $${.');
  if (fallback?.includes('{')) throw new Error(`The default for ${name} cannot hold braces or another variable.`);
  const text = env[name] || fallback;
  if (text !== undefined) return text;
  // What follows such a sign is probably a default in another tool's spelling, and may be a secret.
  const [start] = /^\w+(?=\s*[:?|=])/.exec(name) ?? [];
  if (start) throw new Error(`A default is written \${env.${start}:-default}.`);
  throw new Error(`The environment variable ${name} is ${env[name] === undefined ? 'not set' : 'empty'}.`);
}
