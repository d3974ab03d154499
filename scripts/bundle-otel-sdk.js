// Part of the build, after tsc. src/telemetry/otel-sdk.ts says why.
import { fileURLToPath } from 'node:url';
import { build } from 'vite';

await build({
  root: fileURLToPath(new URL('..', import.meta.url)),
  configFile: false,
  logLevel: 'warn',
  // spans.ts imports the API package too, and both must see the same copy.
  ssr: { noExternal: true, external: ['@opentelemetry/api'] },
  build: {
    ssr: 'src/telemetry/otel-sdk.ts',
    target: 'node20',
    outDir: 'dist/telemetry',
    emptyOutDir: false,
    license: { fileName: 'otel-sdk.licenses.md' },
    rolldownOptions: { output: { codeSplitting: false } },
  },
});
