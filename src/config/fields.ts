import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { z } from 'zod';

let baseFolder = '.';
let readsFiles = true;

/** Runs a synchronous parse in which relative paths start from `folder`; zod has no way to pass that down. */
export function withBaseFolder<T>(folder: string, parse: () => T): T {
  baseFolder = folder;
  try {
    return parse();
  } finally {
    baseFolder = '.';
  }
}

/** Runs a synchronous parse in which PEM text cannot be given as a path. */
export function withoutFiles<T>(parse: () => T): T {
  readsFiles = false;
  try {
    return parse();
  } finally {
    readsFiles = true;
  }
}

/** A file or folder, made absolute. */
export function path(): z.ZodType<string, string> {
  return z
    .string()
    .min(1)
    .transform((text) => resolve(baseFolder, text));
}

/** PEM text, or the path of a file that holds it; either way it gives the text. */
export function pem(): z.ZodType<string, string> {
  return z.string().transform((text, context) => {
    if (text.includes('-----BEGIN')) return text;
    if (!readsFiles) {
      context.addIssue({ code: 'custom', message: 'must be PEM text; a file path works only in the configuration' });
      return z.NEVER;
    }
    try {
      const content = readFileSync(resolve(baseFolder, text), 'utf8');
      if (content.includes('-----BEGIN')) return content;
      context.addIssue({ code: 'custom', message: 'names a file that is not in PEM format' });
    } catch (error) {
      // The text is left out: it may be a key that lost its PEM header.
      const { code } = error as NodeJS.ErrnoException;
      context.addIssue({ code: 'custom', message: `must be PEM text or the path of a readable file (${code})` });
    }
    return z.NEVER;
  });
}

/** A file, or an installed package, with the folder that it is looked for from. */
export function moduleName(): z.ZodType<{ name: string; from: string }, string> {
  return z
    .string()
    .min(1)
    .transform((name) => ({ name, from: resolve(baseFolder) }));
}
