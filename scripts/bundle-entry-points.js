// Part of the build, after tsc. Node spends a third of the bridge's start on finding and reading some 600 small modules,
// so this joins them into a few. The small ones stay, for worker threads, scripts and benchmarks.
import { fileURLToPath } from 'node:url';
import { build } from 'vite';

const dist = fileURLToPath(new URL('../dist', import.meta.url));

await build({
  root: fileURLToPath(new URL('..', import.meta.url)),
  configFile: false,
  logLevel: 'warn',
  ssr: { external: true },
  build: {
    ssr: true,
    target: 'node20',
    outDir: dist,
    emptyOutDir: false,
    rolldownOptions: {
      // In one build, so that a plugin which imports the library gets the same classes as the command.
      input: { index: `${dist}/index.js`, 'cli/main': `${dist}/cli/main.js` },
      // The first finds files from its own place. The second is a bundle already, beside its licences.
      external: [/\/package-files\.js$/, /\/otel-sdk\.js$/],
      makeAbsoluteExternalsRelative: true,
      // The code runs as it was written: V8 optimises a `const` better than a `var`.
      output: { chunkFileNames: 'chunks/[name]-[hash].js', topLevelVar: false, minify: false },
    },
  },
});
