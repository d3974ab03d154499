/** Each part of src/ may import only from the layers above its own. See docs/architecture.md. */
const layers = [
  ['package-files.ts'],
  ['data/'],
  ['failure/'],
  ['base/', 'document/'],
  ['shapes/'],
  ['values/', 'openapi/', 'protobuf/'],
  ['engine/'],
  ['steps/', 'config/'],
  ['store/'],
  ['upstream/', 'sandbox/', 'brokers/', 'testing/', 'conductor/', 'access/'],
  ['registry/', 'tenants/'],
  ['telemetry/'],
  ['runs/'],
  ['background/', 'api-docs/'],
  ['service/'],
  ['transports/mcp/'],
  ['transports/rest/', 'demo/'],
  ['transports/grpc/'],
  ['transports/listen.ts'],
  ['cli/', 'create-bridge.ts'],
  ['index.ts'],
];

const within = (parts) => `^src/(${parts.join('|')})`;

module.exports = {
  forbidden: [
    ...layers.flatMap((layer, depth) =>
      layer.map((part) => ({
        name: `direction: ${part}`,
        severity: 'error',
        from: { path: within([part]) },
        to: { path: '^src/', pathNot: within([part, ...layers.slice(0, depth).flat()]) },
      })),
    ),
    { name: 'not in any layer', severity: 'error', from: { path: '^src/', pathNot: within(layers.flat()) }, to: {} },
    {
      name: 'cycle',
      severity: 'error',
      from: {},
      to: { circular: true, viaOnly: { dependencyTypesNot: ['type-only'] } },
    },
    {
      name: "cycle among a run's files, even of types",
      severity: 'error',
      from: { path: '^src/engine/run/' },
      to: { path: '^src/engine/run/', circular: true },
    },
    {
      name: 'not shipped',
      severity: 'error',
      from: { path: '^src/', pathNot: '^src/telemetry/otel-sdk.ts' },
      to: { dependencyTypes: ['npm-dev', 'npm-no-pkg'], dependencyTypesNot: ['type-only'], pathNot: '@types/' },
    },
  ],
  options: {
    exclude: '\\.test\\.ts$',
    doNotFollow: 'node_modules',
    tsPreCompilationDeps: true,
    preserveSymlinks: true,
    enhancedResolveOptions: { exportsFields: ['exports'], conditionNames: ['import', 'require', 'node', 'default'] },
  },
};
