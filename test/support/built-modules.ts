import { posix } from 'node:path';
import { normalizePath, type Plugin } from 'vite';

/** Gives tests the modules in `dist` for those in `src`, which Node then loads itself, with no transform in between. */
export function builtModules(root: string): Plugin {
  const [src, dist] = ['src', 'dist'].map((folder) => `${normalizePath(root)}/${folder}/`);
  return {
    name: 'built-modules',
    enforce: 'pre',
    config: () => ({ test: { server: { deps: { external: [/^(?!.*\/node_modules\/).*\/dist\/.*\.js$/] } } } }),
    resolveId(id, importer) {
      if (!importer || !id.startsWith('.') || !id.endsWith('.ts')) return undefined;
      const file = posix.join(importer, '..', id);
      // The built index is a bundle, with copies of its own of the classes that tests import one by one.
      if (!file.startsWith(src) || file === `${src}index.ts`) return undefined;
      return `${dist}${file.slice(src.length, -'.ts'.length)}.js`;
    },
  };
}
