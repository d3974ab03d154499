import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { loadConfig } from '../../src/config/load.ts';
import { limitsSchema } from '../../src/engine/limits.ts';
import { packageFile } from '../../src/package-files.ts';
import { createCompiler } from '../../src/service/create-compiler.ts';
import { makeCertificates } from '../support/certificates.ts';
import { cli } from '../support/cli.ts';
import { scratchFolder } from '../support/scratch.ts';

const inDocs = readdirSync(packageFile('docs'), { recursive: true }).map((name) => `docs/${name}`);
const pages = ['README.md', 'CONTRIBUTING.md', ...inDocs].filter((name) => name.endsWith('.md'));
const read = (page) => readFileSync(packageFile(page), 'utf8');
const matches = (text, pattern) => [...text.matchAll(pattern)].map((match) => match[1]);
const yamlIn = (page) => matches(read(page), /^```yaml\n(.*?)^```/gms);
const blocks = pages.flatMap((page) =>
  yamlIn(page).map((text, index) => ({ name: `${page}, block ${index + 1}`, text })),
);

describe('a workflow in the docs has no findings', () => {
  test.each(blocks.filter(({ text }) => /^steps:/m.test(text)))('$name', ({ text }) => {
    const known = {
      connections: matches(text, /connection: ([\w-]+)/g),
      brokers: matches(text, /broker: ([\w-]+)/g),
      secrets: matches(text, /secrets\.(\w+)/g),
      vars: matches(text, /vars\.(\w+)/g),
    };
    // The page's own connections have no documents here, so the names of their operations cannot be looked up.
    const noOthers = { has: () => false, names: () => [], signatureOf: () => undefined };
    const { findings } = createCompiler(known, limitsSchema.parse({})).review(text, noOthers);
    expect(findings.filter(({ code }) => code !== 'unknown_operation')).toEqual([]);
  });
});

describe('a configuration in the docs loads', async () => {
  const { server } = await makeCertificates();
  test.each(blocks.filter(({ text }) => text.startsWith('# bridge.yaml')))('$name', ({ text }) => {
    const filler = (name) =>
      /(DATABASE|POSTGRES|STORE)_URL/.test(name)
        ? 'postgres://db/bridge'
        : /URL/.test(name)
          ? 'amqp://broker'
          : `${name}-0123456789abcdef`;
    const env = Object.fromEntries(matches(text, /\$\{env\.(\w+)\}/g).map((name) => [name, filler(name)]));
    const written = text
      .replaceAll(/\$\{file\.[^}]*\}/g, 'secret-from-a-file')
      .replaceAll(/[\w./-]+\.(?:pem|crt|key)\b/g, 'any.pem')
      .replaceAll(/(?<=openapi: )[\w./-]+/g, 'api.yaml');
    const folder = scratchFolder({
      'bridge.yaml': written,
      'api.yaml': 'openapi: 3.1.0',
      'any.pem': `${server.cert}\n${server.key}`,
    });
    expect(() => loadConfig(join(folder, 'bridge.yaml'), env)).not.toThrow();
  });
});

test.each(pages)('the links in %s lead somewhere', (page) => {
  const anchorsOf = (file) =>
    matches(read(file), /^#+ (.*)/gm).map((heading) =>
      heading
        .toLowerCase()
        .replace(/[^\w -]/g, '')
        .replaceAll(' ', '-'),
    );
  const broken = matches(read(page).replace(/^```.*?^```|`[^`\n]*`/gms, ''), /\]\((?!https?:)([^)]+)\)/g).filter(
    (link) => {
      const [path, anchor] = link.split('#');
      const file = path ? join(dirname(page), path) : page;
      return !existsSync(packageFile(file)) || (anchor && !anchorsOf(file).includes(anchor));
    },
  );
  expect(broken).toEqual([]);
});

test.each(['docs/tutorial.md', 'docs/sync-guide.md'])('the files in %s pass its test', async (page) => {
  const files = Object.fromEntries(yamlIn(page).map((text) => [/^# (\S+)/.exec(text)[1], text]));
  expect(await cli(['test', 'workflows'], { cwd: scratchFolder(files) })).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('1 passed'),
  });
});

test('.dockerignore lets in every folder that the build script names', () => {
  const folders = matches(JSON.parse(read('package.json')).scripts.build, /(?:node|vite build) ([\w-]+)/g);
  expect(matches(read('.dockerignore'), /^!(.*)/gm)).toEqual(expect.arrayContaining(folders));
});
